package io.kvbridge.gpu.device;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Gpu;
import io.kvbridge.UnavailableException;
import io.kvbridge.gpu.OnDouble;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What real drivers and GPUs are known to do, taught to the doubles. */
class RealDriversTest extends OnDouble {
    private static final int MIB = 1 << 20;

    @Test
    void synchronizingWaitsUntilTheEngineHasEndedItsCapture() throws IOException {
        long ruined = driver.get("ruined_captures");
        Heard idle = new Heard();
        Gpu engine = Gpu.open(kind, 0);
        undo.add(engine::close);
        Gpu.Scope earlier = engine.capturing();
        try (Gpu.Scope _ = engine.capturing()) {
            earlier.close();
            earlier.close();
            driver.set("capturing", 1);
            open(0).synchronize(idle);
            await(
                    "it to wait or to fail",
                    () -> idle.failure != null
                            || Thread.getAllStackTraces().values().stream()
                                    .flatMap(Stream::of)
                                    .anyMatch(frame -> frame.getMethodName().equals("awaitChange")));
            assertNull(idle.failure);
            driver.set("capturing", 0);
        }
        await("the outcome", () -> idle.stopped || idle.failure != null);
        assertEquals(cuda(), idle.stopped, "Debian's Level Zero loader cannot synchronize");
        assertEquals(ruined, driver.get("ruined_captures"));
    }

    @Test
    void aHostPoolIsCopiedWithoutTheCpuForAsLongAsItIsPinned() throws IOException {
        GpuDevice device = open(0);
        Runs blocks = scattered(device, allocate(device, MIB), 8192, 1);
        MemorySegment host = filled(8192, 5);
        Device cpu = (Device) java.lang.reflect.Proxy.newProxyInstance(
                Device.class.getClassLoader(), new Class<?>[] {Device.class}, (_, _, _) -> Device.HOST);
        Runs pool = Runs.flat(Memory.flat(cpu, 1, host.address(), 8192, host), 0, 8192);
        // A window is 4 KiB through the CPU's buffer, and 8 KiB from pinned memory.
        assertEquals(2, commandsToCopy(device, pool, blocks));
        try (Device.Allocation _ = device.pin(host.address(), host.byteSize())) {
            assertEquals(1, commandsToCopy(device, pool, blocks));
            assertThrows(IOException.class, () -> device.pin(host.address(), 1));
        }
        assertEquals(2, commandsToCopy(device, pool, blocks));
        assertHolds(device, blocks, 5);
    }

    @Test
    void aGateForEachLayerLeavesHardwareQueuesForTheCopies() throws IOException {
        GpuDevice device = open(0);
        long memory = allocate(device, MIB);
        WorkQueue engine = newQueue(device);
        driver.set("held_stream", driver.get("newest_stream"));
        device.calls().run(_ -> engine.copy(memory, memory + 4096, 4096));
        Driver.Event event = device.calls().call(calls -> calls.afterStream(engine.handle()));
        long before = driver.get("live");
        List<Heard> gates = Stream.generate(Heard::new).limit(80).toList();
        gates.forEach(gate -> device.afterEvent(event.handle(), gate));
        assertEquals(cuda() ? 80 + 3 : 0, driver.get("live") - before, "an event for each gate, and three streams");
        assertTrue(gates.stream().noneMatch(gate -> gate.stopped));
        driver.set("held_stream", 0);
        gates.forEach(Heard::awaitSuccess);
        device.calls().run(_ -> event.close());
    }

    @Test
    void stagingMemoryIsOrdinaryMemoryThatANicCanRegister() throws IOException {
        GpuDevice device = open(0);
        try (Device.Allocation _ = device.allocatePinned(MIB + 1)) {
            assertEquals(0, driver.get("graphics_mappings"));
        }
    }

    @Test
    void anOldIntelRuntimeStillCopiesAndIsNamedWithWhatItBreaks() throws IOException {
        driver.set("old_runtime", 1);
        GpuDevice device = open(0);
        assertHolds(device, scattered(device, allocate(device, MIB), 100, 10), 0);
        String warning = device.identity().getOrDefault("warning", "");
        assertEquals(!cuda(), warning.contains("cannot stage") && warning.contains("libjsig.so"), warning);
    }

    @Test
    void copiesAcrossTheBusStayOffTheComputeEngine() throws IOException {
        try (GpuDevice device = provider().open(0);
                Device.Allocation memory = device.allocate(8 * MIB)) {
            long before = driver.get("bus_bytes_on_compute");
            Runs blocks = scattered(device, memory.address(), 4096, 1024);
            copy(device, onHost(filled(blocks.bytes(), 3)), blocks).awaitSuccess();
            assertHolds(device, blocks, 3);
            assertEquals(before, driver.get("bus_bytes_on_compute"));
        }
    }

    @Test
    void aDeviceWhoseWriteOrderingCouldNotBeReadIsNotTakenToNeedNoFlush() {
        driver.fail(byVendor("cuDeviceGetAttribute", "zeModuleCreate"), 0, 1);
        assertThrows(UnavailableException.class, () -> open(0));
    }

    private long commandsToCopy(Device device, Runs from, Runs to) {
        long before = driver.get("commands");
        copy(device, from, to).awaitSuccess();
        return driver.get("commands") - before;
    }
}
