package io.kvbridge.store.spi;

import java.lang.foreign.MemorySegment;

/** An entry's place in a node's memory, lent to a tier for one read or one write. */
public interface EntryBuffer {
    Entry entry();

    /** Native memory of the entry's size. If that is a multiple of 4,096, so is the address. */
    MemorySegment memory();

    /**
     * Gives the memory back. The tier calls this exactly once, on any thread and holding none of its locks, and only
     * when nothing can touch the memory any more. A timeout or a cancel is no proof of that.
     *
     * @param whole for a read: every byte is there, and its key and checksum were right. For a write: the tier has
     *     the entry
     */
    void end(boolean whole);
}
