package io.kvbridge.gpu.driver;

import io.kvbridge.spi.Device;
import java.io.IOException;
import java.util.Map;
import java.util.OptionalLong;

/**
 * All that is vendor-specific about one device. Addresses are unsigned. Every call but {@link #enter} and
 * {@link #close}, here and on what it returns, comes from a platform thread that is inside a {@link Scope}.
 */
public interface Driver extends AutoCloseable {
    /**
     * Makes the device's context the thread's own, until the scope closes and restores what the engine had set.
     */
    Scope enter() throws IOException;

    Map<String, String> identity() throws IOException;

    /** The memory that no process has allocated; empty if the driver does not tell. */
    OptionalLong freeBytes() throws IOException;

    /** Here and below, {@code undo} gets the steps that free it.*/
    long allocate(long bytes, Undo undo) throws IOException;

    /** Allocates host memory that this device reaches at the host's own address. */
    long allocatePinned(long bytes, Undo undo) throws IOException;

    /** Makes existing host memory like that. */
    void pin(long address, long bytes, Undo undo) throws IOException;

    /** Finds what an address points into. The result need not reach further than {@code bytes} beyond it. */
    Extent locate(long address, long bytes) throws IOException;

    WorkQueue newQueue() throws IOException;

    /** Marks the work that is now on the engine's stream. */
    Event afterStream(long stream) throws IOException;

    /** Follows an event that the engine has recorded. */
    Event afterEvent(long event) throws IOException;

    /** Whether a stream's handle means another stream on each thread. */
    boolean belongsToThread(long stream);

    /** Returns once all work that this process has queued on the device is done. */
    void synchronize() throws IOException;

    void prepareForRdma(long address) throws IOException;

    boolean needsRdmaFlush();

    void flushRdmaWrites() throws IOException;

    Device.DmaBuf exportDmaBuf(Extent allocation, long address, long bytes) throws IOException;

    /** A handle by which another process maps a whole allocation. It is valid until the allocation is freed. */
    byte[] share(Extent allocation) throws IOException;

    Mapping map(byte[] handle, long bytes) throws IOException;

    /** Called once no work is queued, and all that it made has been closed or freed. */
    @Override
    void close() throws IOException;

    /** A thread's time in the device's context. Closing it needs no memory. */
    interface Scope extends AutoCloseable {
        @Override
        void close();
    }

    /** A point in a stream's work. */
    interface Event extends AutoCloseable {
        /** True is the proof that the work before it is done. An exception proves nothing. */
        boolean done() throws IOException;

        /** What an engine would call it. */
        long handle();

        /** Called once it is done. */
        @Override
        void close() throws IOException;
    }

    /** Another process's allocation. */
    interface Mapping extends AutoCloseable {
        long address();

        /** Called once no work reads it. */
        @Override
        void close() throws IOException;
    }
}
