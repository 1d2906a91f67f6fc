/** What a node does with each question, and with the tiers below its memory. */
@NullMarked
package io.kvbridge.store.internal.node;

import org.jspecify.annotations.NullMarked;
