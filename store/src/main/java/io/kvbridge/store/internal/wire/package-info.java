/** The messages between clients and nodes. {@code docs/store-protocol.md} has their bytes. */
@NullMarked
package io.kvbridge.store.internal.wire;

import org.jspecify.annotations.NullMarked;
