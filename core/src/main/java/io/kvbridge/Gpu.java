package io.kvbridge;

import io.kvbridge.internal.device.OpenGpu;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/** One GPU, used through its driver's primary context. It needs the {@code kvbridge-gpu} module. */
public interface Gpu extends AutoCloseable {
    /**
     * Opens a GPU of the kind {@code cuda} or {@code level-zero}, counted from 0, and blocks while the driver starts.
     * The caller closes it.
     *
     * @throws UnavailableException with the reason, if there is no such module, driver or device
     */
    static Gpu open(String kind, int index) throws UnavailableException {
        return OpenGpu.open(kind, index);
    }

    /** The kind given to {@link #open}. */
    String kind();

    /** The index given to {@link #open}. */
    int index();

    /** What the driver says of the device: {@code name}, {@code pciId}, {@code memoryBytes} and more. */
    Map<String, String> identity();

    /** True if the driver is a test double. */
    boolean simulated();

    /**
     * A gate that opens once the work now queued on the engine's stream (a {@code CUstream}, or a Level Zero immediate
     * command list) is done. While it is pending, the operations behind it do not settle. No other thread may use
     * a command list during the call.
     */
    Gate afterStream(long stream);

    /** As {@link #afterStream}, for an event that the engine has already recorded. A Level Zero event must be host-visible, and stay alive and not reset until the gate has opened. */
    Gate afterEvent(long event);

    /**
     * Copies device memory to a native segment and waits. It is a plain copy: no hold is checked or taken.
     *
     * @throws IOException if the device fails; it may then still touch both sides, so neither may be reused
     */
    void read(long address, MemorySegment to) throws IOException;

    /** As {@link #read}, from a native segment to device memory. */
    void write(MemorySegment from, long address) throws IOException;

    /**
     * Pins a native segment of the caller's, so that the GPU copies to and from it without the CPU. Close the result after every pool in the
     * segment has retired, and before the segment is freed. {@link Bridge#allocatePinned} does all that for you.
     *
     * @throws IOException if the driver refuses, as it does for memory that is pinned already
     */
    Scope pin(MemorySegment host) throws IOException;

    /**
     * Says that the engine is about to capture a graph. Forcing a NIXL read to stop synchronizes the device, which would ruin
     * the capture. So this waits for a synchronization that is under way, and holds back later ones, on every GPU, until
     * the result is closed. Reads that wait for one stay unsettled, and their drain timeout goes on running.
     */
    Scope capturing();

    /** Lets go of the device. Retire its pools and close the bridges that used it first. */
    @Override
    void close();

    /** Something that lasts until it is closed. Closing it again does nothing. */
    interface Scope extends AutoCloseable {
        @Override
        void close();
    }
}
