package io.kvbridge.gpu;

import static io.kvbridge.doubles.HeapFaults.repeat;
import static io.kvbridge.doubles.HeapFaults.repeating;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.bindings.Libc;
import io.kvbridge.doubles.GpuDouble;
import io.kvbridge.doubles.HeapFaults;
import io.kvbridge.doubles.PullerShortages;
import io.kvbridge.gpu.OnDouble.Heard;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.device.GpuProvider;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On the doubles, so all of it is simulated. */
@Timeout(600)
class GpuShortageTest {
    @ParameterizedTest
    @ValueSource(strings = {"cuda", "level-zero"})
    void copiesAndGatesKeepThePromiseWhereverTheHeapRunsOut(String kind) throws Exception {
        OnDouble.install(kind);
        HeapFaults.runInChild(Copies.class, List.of(CudaDevices.class, Libc.class), kind);
    }

    @Test
    void ipcReadsKeepThePromiseWhereverTheHeapRunsOut() throws Exception {
        OnDouble.install("cuda");
        HeapFaults.runInChild(IpcReads.class, List.of(CudaDevices.class, Libc.class));
    }

    /** One round: it opens two devices, copies every way, gates, and closes them. */
    static final class Copies implements HeapFaults.Action {
        private static final int BYTES = 10_000;

        private final GpuDouble driver;
        private final GpuProvider provider;

        Copies(String kind) throws IOException {
            driver = GpuDouble.install(kind);
            provider = kind.equals("cuda") ? new CudaDevices() : new LevelZeroDevices();
            driver.set("no_peer_access", 1);
        }

        public static void main(String[] arguments) throws IOException {
            HeapFaults.sweep(new Copies(arguments[0]));
        }

        @Override
        public void run() throws Exception {
            try (GpuDevice near = repeating(() -> provider.open(0, OnDouble.TINY));
                    GpuDevice far = repeating(() -> provider.open(1, OnDouble.TINY));
                    Device.Allocation here = repeating(() -> near.allocate(2 * BYTES));
                    Device.Allocation there = repeating(() -> far.allocate(2 * BYTES));
                    Device.Allocation pinned = repeating(() -> far.allocatePinned(BYTES))) {
                HeapFaults.started();
                MemorySegment content = OnDouble.filled(BYTES, 7);
                Runs first = OnDouble.scattered(near, here.address(), BYTES / 10, 10);
                Runs second = OnDouble.scattered(far, there.address(), BYTES / 10, 10);
                // A copy that fails is repeated, and one that succeeds is not, so a false success shows at the end.
                copy(near, OnDouble.onHost(content), first);
                copy(near, first, second);
                copy(far, second, OnDouble.onHost(pinned.segment()));
                MemorySegment back = OnDouble.filled(BYTES, 0);
                copy(far, second, OnDouble.onHost(back));
                assertEquals(-1, content.mismatch(pinned.segment()));
                assertEquals(-1, content.mismatch(back));
                gates(near);
                repeat(() -> near.calls().run(calls -> {
                    calls.share(calls.locate(here.address(), 1));
                }));
            }
            OnDouble.await("every driver object to be freed", () -> driver.get("live") == 0);
            assertEquals(0, driver.get("violations"));
        }

        private void copy(Device device, Runs from, Runs to) {
            for (int attempt = 0; attempt < 10; attempt++) {
                Heard heard = new Heard();
                device.copy(OnDouble.pairs(from, to), heard);
                heard.awaitProof();
                assertEquals(0, driver.get("queued"), "work was left on the device after the proof");
                if (heard.failure == null) {
                    return;
                }
            }
            throw new AssertionError("the device does not copy after the shortage");
        }

        private void gates(GpuDevice device) throws Exception {
            WorkQueue[] engine = new WorkQueue[1];
            Driver.Event[] event = new Driver.Event[1];
            HeapFaults.undisturbed(() -> device.calls().run(calls -> {
                engine[0] = calls.newQueue();
                event[0] = calls.afterStream(engine[0].handle());
            }));
            Heard onStream = new Heard();
            Heard onEvent = new Heard();
            Thread.startVirtualThread(() -> device.afterStream(engine[0].handle(), onStream))
                    .join();
            device.afterEvent(event[0].handle(), onEvent);
            onStream.awaitSuccess();
            onEvent.awaitSuccess();
            HeapFaults.undisturbed(() -> device.calls().run(_ -> {
                event[0].close();
                engine[0].close();
            }));
        }
    }

    static final class IpcReads extends PullerShortages {
        private final GpuDouble driver = GpuDouble.install("cuda");
        private GpuDevice device;

        IpcReads() throws IOException {}

        public static void main(String[] arguments) throws IOException {
            HeapFaults.sweep(new IpcReads());
        }

        @Override
        protected Buffer allocate() throws IOException {
            device = device == null ? new CudaDevices().open(0, OnDouble.TINY) : device;
            long address = device.allocate(BYTES).address();
            return buffer(device, address, driver.bytes(address, BYTES));
        }

        @Override
        protected Puller start() throws IOException {
            return new CudaIpc().start(Map.of());
        }

        @Override
        protected void stall(boolean stalled) {
            driver.set("stalled", stalled ? 1 : 0);
        }

        @Override
        protected boolean holdsARead() {
            return driver.get("queued") > 0;
        }

        @Override
        protected boolean canForce() {
            return false;
        }

        @Override
        protected void checkNothingIsLeft() {
            awaitThreadsEnd("kvbridge-gpu-ipc");
            assertEquals(0, driver.get("violations"));
        }
    }
}
