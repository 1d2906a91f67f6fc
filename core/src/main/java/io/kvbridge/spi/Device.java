package io.kvbridge.spi;

import io.kvbridge.UnavailableException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Allocates, classifies and copies one device's memory. Any thread may call. Addresses are unsigned. */
public interface Device extends AutoCloseable {
    /** The kind of ordinary memory. */
    String HOST = "host";

    String kind();

    int index();

    /** At least {@code name}; for a GPU also {@code pciId} ({@code 10de:2330}), {@code pciAddress} and {@code memoryBytes}. */
    Map<String, String> identity();

    boolean simulated();

    /** Allocates the device's own memory. It may block. */
    Allocation allocate(long bytes) throws IOException;

    /** As {@link #allocate}, but the memory may be {@linkplain Allocation#lazy lazy}. */
    default Allocation allocatePool(long bytes) throws IOException {
        return allocate(bytes);
    }

    /** Allocates host memory that the device copies to and from at full speed. It may block. */
    Allocation allocatePinned(long bytes) throws IOException;

    /** Pins host memory until the result is closed. It may block. */
    default Allocation pin(long address, long bytes) throws IOException {
        throw new UnavailableException(kind() + " cannot pin memory");
    }

    /** Holds back every {@link #synchronize} of this process until the result is run, which happens once. It waits for one that is under way. */
    default Runnable deferSynchronizing() {
        return () -> {};
    }

    /**
     * Checks memory that is about to be adopted. It may block.
     *
     * @throws IllegalArgumentException unless the whole range is this device's own memory
     */
    void checkOwns(long address, long bytes);

    /**
     * Starts a copy, without blocking. At least one side is this device's; the other may be host memory, pinned or not,
     * or lie on another device of this kind.
     *
     * @return what to run to have it issue no more of the copy
     */
    Runnable copy(RunPairs runs, Completion completion);

    /** Marks the work now queued on the engine's stream before it returns, and completes once that work is done. */
    void afterStream(long stream, Completion completion);

    /** Completes once the engine's recorded event has. */
    void afterEvent(long event, Completion completion);

    /** Prepares a range for reads and writes by a NIC. It may block. */
    default void prepareForRdma(long address, long bytes) throws IOException {}

    /** Exports a range as a dma-buf, whose descriptor the caller closes. It may block. */
    default DmaBuf exportDmaBuf(long address, long bytes) throws IOException {
        throw new UnavailableException(kind() + " memory has no dma-buf");
    }

    /** Completes once what a NIC has written is visible to the device: at once, where its ordering needs no flush. */
    default void flushRdmaWrites(Completion completion) {
        completion.stopped();
    }

    /** Completes once all work that anybody in this process has queued on the device is done. */
    void synchronize(Completion completion);

    @Override
    void close();

    /** Memory to be freed once nothing can touch it. */
    interface Allocation extends AutoCloseable {
        long address();

        /** The memory, if the CPU may touch it. */
        @Nullable
        MemorySegment segment();

        /** See {@link Memory#sharedKey}. */
        default byte @Nullable [] sharedKey() {
            return null;
        }

        /** Whether a page gets its memory only when it is touched, or {@linkplain #back backed}. */
        default boolean lazy() {
            return false;
        }

        /** Gives a range its memory now, and changes no byte. It may block. */
        default void back(long address, long bytes) {}

        /** It may block. */
        @Override
        void close();
    }

    /** A dma-buf's file descriptor, and the offset in it at which the exported range starts. */
    record DmaBuf(int descriptor, long offset) {}
}
