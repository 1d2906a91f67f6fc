/**
 * What a node needs of a tier below its memory. It is for kvbridge's own modules, and may change in any release.
 */
@NullMarked
package io.kvbridge.store.spi;

import org.jspecify.annotations.NullMarked;
