/** A node's memory tier: the index, the pools, and what to evict. It knows nothing of the network. */
@NullMarked
package io.kvbridge.store.internal.memory;

import org.jspecify.annotations.NullMarked;
