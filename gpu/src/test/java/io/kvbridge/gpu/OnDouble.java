package io.kvbridge.gpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.kvbridge.doubles.GpuDouble;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.device.GpuProvider;
import io.kvbridge.gpu.device.WindowSizes;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs a test on each vendor's double, and ends it by checking that nothing is left, and nothing was misused.
 */
@ParameterizedClass(name = "{0} (simulated)")
@ValueSource(strings = {"cuda", "level-zero"})
@Timeout(240)
public abstract class OnDouble {
    /** Windows so small that 64 KiB cross every boundary. */
    protected static final WindowSizes TINY = new WindowSizes(3, 7, 1000, 16384, 8192, 4096);

    private static final Map<String, Boolean> BUILDABLE = new HashMap<>();

    private static final Queue<Heard> COPIES = new ConcurrentLinkedQueue<>();

    @Parameter
    protected String kind;

    protected GpuDouble driver;
    protected final Undo undo = new Undo();

    /** The double, or a skipped test. */
    public static GpuDouble install(String kind) throws IOException {
        assumeTrue(BUILDABLE.computeIfAbsent(kind, GpuDouble::buildable), "no compiler, or no headers of " + kind);
        return GpuDouble.install(kind);
    }

    @BeforeEach
    final void installDouble() throws IOException {
        driver = install(kind);
        driver.set("violations", 0);
    }

    @AfterEach
    final void nothingIsLeftOrMisused() throws IOException {
        if (driver == null) {
            return;
        }
        driver.fail("", 0, 0);
        for (String knob :
                "stalled held_stream lost early_events no_ipc no_ipc_open no_dma_buf no_peer_access needs_flush capturing old_runtime"
                        .split(" ", -1)) {
            driver.set(knob, 0);
        }
        driver.set("devices", 2);
        while (!COPIES.isEmpty()) {
            COPIES.remove().awaitProof();
        }
        await("the queued work", () -> driver.get("queued") == 0);
        undo.close();
        await("every driver object to be freed", () -> driver.get("live") == 0);
        await(
                "the devices' threads to end",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("kvbridge-" + kind)));
        assertEquals(0, driver.get("violations"));
    }

    protected boolean cuda() {
        return kind.equals("cuda");
    }

    protected String byVendor(String cuda, String levelZero) {
        return cuda() ? cuda : levelZero;
    }

    protected GpuProvider provider() {
        return cuda() ? new CudaDevices() : new LevelZeroDevices();
    }

    protected GpuDevice open(int index) throws IOException {
        GpuDevice device = provider().open(index, TINY);
        undo.add(device::close);
        return device;
    }

    protected long allocate(Device device, long bytes) throws IOException {
        Device.Allocation allocation = device.allocate(bytes);
        undo.add(allocation::close);
        return allocation.address();
    }

    /** A stream such as an engine would have. */
    protected WorkQueue newQueue(GpuDevice device) throws IOException {
        Undo made = new Undo();
        WorkQueue queue = device.calls().call(calls -> made.make(calls::newQueue, WorkQueue::close));
        undo.add(device.calls().call(_ -> device.calls().keep(made))::close);
        return queue;
    }

    /** Every second block of one plane, so that no two runs merge. */
    protected static Runs scattered(Device device, long address, long runBytes, int runs) {
        List<Memory.Area> plane = List.of(new Memory.Area(address, runBytes, runBytes, null));
        int[] blocks = IntStream.range(0, runs).map(i -> 2 * i).toArray();
        return new Runs(new Memory(device, 1, 2 * runs, plane), plane, blocks, 0, runs, null);
    }

    protected static Runs onHost(MemorySegment host) {
        Memory.Area whole = new Memory.Area(host.address(), host.byteSize(), host.byteSize(), host);
        return new Runs(null, List.of(whole), new int[1], 0, 1, null);
    }

    protected static MemorySegment filled(long bytes, int value) {
        return Arena.ofAuto().allocate(bytes).fill((byte) value);
    }

    protected static RunPairs pairs(Runs from, Runs to) {
        return new RunPairs(from.cursor(0), to.cursor(0), from.bytes());
    }

    protected static Heard copy(Device device, Runs from, Runs to) {
        Heard heard = new Heard();
        COPIES.add(heard);
        heard.cancel = device.copy(pairs(from, to), heard);
        return heard;
    }

    protected static void assertHolds(Device device, Runs runs, int value) {
        MemorySegment host = filled(runs.bytes(), ~value);
        copy(device, runs, onHost(host)).awaitSuccess();
        assertEquals(-1, host.mismatch(filled(runs.bytes(), value)));
    }

    /**
     * Returns once a device's thread has polled all that it had before, which on a stalled device proves a negative.
     */
    protected static void roundTrip(Device device) {
        for (int i = 0; i < 20; i++) {
            Heard empty = new Heard();
            Runs none = scattered(device, 0, 1, 1);
            device.copy(new RunPairs(none.cursor(0), none.cursor(0), 0), empty);
            empty.awaitSuccess();
        }
    }

    public static void await(String what, BooleanSupplier condition) {
        for (long start = System.nanoTime(); !condition.getAsBoolean(); LockSupport.parkNanos(500_000)) {
            assertTrue(System.nanoTime() - start < 60e9, "waited a minute for " + what);
        }
    }

    /** What a completion has been told. */
    public static final class Heard implements Completion {
        public volatile String failure;
        public volatile boolean stopped;
        public Runnable cancel;

        @Override
        public void failed(String cause) {
            failure = cause;
        }

        @Override
        public void stopped() {
            stopped = true;
        }

        public void awaitSuccess() {
            await("the work to end", () -> stopped || failure != null);
            assertNull(failure);
        }

        public String awaitFailure() {
            await("the work to end", () -> stopped || failure != null);
            assertTrue(failure != null, "it succeeded");
            return failure;
        }

        public void awaitProof() {
            await("the proof", () -> stopped);
        }
    }
}
