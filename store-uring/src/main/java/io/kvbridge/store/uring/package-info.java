/** The disk tier's reads and writes through io_uring. */
@NullMarked
package io.kvbridge.store.uring;

import org.jspecify.annotations.NullMarked;
