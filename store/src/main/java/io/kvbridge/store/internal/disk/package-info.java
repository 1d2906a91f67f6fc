/**
 * The disk tier. {@code DiskDriver} spreads entries over folders. A {@code Folder} runs the reads and writes,
 * its {@code Segments} keep the files, and its {@code Slots} know what lies where.
 *
 * <p>Locks are taken in this order: a folder's {@code Segments}, a {@code Segment}, the folder's {@code Slots}.
 * The first two are held across I/O, and only by the tier's own threads. The last never is.
 */
@NullMarked
package io.kvbridge.store.internal.disk;

import org.jspecify.annotations.NullMarked;
