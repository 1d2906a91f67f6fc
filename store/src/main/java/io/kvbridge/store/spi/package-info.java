/**
 * What the store shares with the modules that add tiers and members. It may change in any release.
 */
@NullMarked
package io.kvbridge.store.spi;

import org.jspecify.annotations.NullMarked;
