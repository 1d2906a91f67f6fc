package io.kvbridge.gpu.driver;

import java.io.IOException;

/** Work that runs in order, and apart from the engine's. Even a call that throws may have queued some. */
public interface WorkQueue extends AutoCloseable {
    /** The kernel's name in its module. */
    String KERNEL = "copy_pieces";

    /** The threads that share a piece. */
    int THREADS_PER_PIECE = 256;

    /** Copies between any two of device memory and pinned memory. */
    void copy(long from, long to, long bytes) throws IOException;

    /** The same between the device and the host, for a copy that is large enough to be worth another engine. */
    default void copyAcrossBus(long from, long to, long bytes) throws IOException {
        copy(from, to, bytes);
    }

    /** Runs the kernel over a table in device memory, whose entries are from, to and length, of 64 bits each. */
    void copyPieces(long table, int pieces) throws IOException;

    /** Marks the work queued so far. After a mark that threw, {@link #done} means nothing until one succeeds. */
    void mark() throws IOException;

    /** True is the proof that the work before the last mark is done, and visible to the host and the device. */
    boolean done() throws IOException;

    /** What an engine would call it: a {@code CUstream}, or an immediate command list. */
    long handle();

    @Override
    void close() throws IOException;
}
