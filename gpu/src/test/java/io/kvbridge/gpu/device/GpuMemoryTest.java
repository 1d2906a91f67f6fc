package io.kvbridge.gpu.device;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.gpu.OnDouble;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GpuMemoryTest extends OnDouble {
    private static final long MIB = 1 << 20;

    @Test
    void aDeviceSaysWhatItIsAndThatItIsSimulated() throws IOException {
        GpuDevice device = open(1);
        assertTrue(device.simulated());
        assertEquals(byVendor("10de:0001", "8086:0001"), device.identity().get("pciId"));
        assertEquals("0000:f1:00.0", device.identity().get("pciAddress"));
        assertEquals(Long.toString(16L << 30), device.identity().get("memoryBytes"));
        assertEquals(cuda(), allocate(device, 1) > 0, "Level Zero's pointers have bit 63 set");
        long free = Long.parseLong(device.identity().get("freeMemoryBytes"));
        allocate(device, 4 * MIB);
        assertEquals(Long.toString(free - 4 * MIB), device.identity().get("freeMemoryBytes"));
    }

    @Test
    void aDeviceThatIsNotThereIsAReason() {
        assertTrue(unavailable(2).contains("sees 2"));
        driver.set("devices", 0);
        assertTrue(unavailable(0).contains("sees no GPU"));
    }

    @ParameterizedTest
    @CsvSource({
        "cuModuleLoadData,zeModuleCreate,0",
        "cuMemAlloc_v2,zeMemAllocDevice,2",
        "cuMemHostAlloc,zeMemAllocHost,1",
        "cuEventCreate,zeKernelCreate,2"
    })
    void anOpeningThatFailsHalfWayLeavesNothing(String cuda, String levelZero, int passes) {
        driver.fail(byVendor(cuda, levelZero), passes, 1);
        assertTrue(unavailable(0).contains(byVendor(cuda, levelZero).replace("_v2", "")));
    }

    @Test
    void runningOutOfMemoryNamesTheSize() throws IOException {
        GpuDevice device = open(0);
        String cause =
                assertThrows(IOException.class, () -> device.allocate(1L << 40)).getMessage();
        assertTrue(cause.contains("1099511627776 bytes") && cause.contains("OUT_OF_"), cause);
        device.checkOwns(allocate(device, 5L << 30), 5L << 30);
    }

    @Test
    void aPointerOfAnotherKindOrLengthIsRefusedWithTheCause() throws IOException {
        GpuDevice device = open(0);
        long managed = driver.managed(MIB);
        undo.add(() -> driver.free(managed));
        long own = allocate(device, 2 * MIB);
        assertTrue(refusal(device, managed, 1).contains("managed memory"));
        assertTrue(refusal(device, allocate(open(1), MIB), 1).contains("another device's"));
        assertTrue(refusal(device, own + MIB, MIB + 1).contains("has 1048576 bytes from there"));
        assertTrue(refusal(device, own + MIB, Long.MAX_VALUE).contains("past the end"));
        assertTrue(refusal(device, own + MIB, -1).contains("past the end"));
    }

    @Test
    void memoryMappedInPiecesIsAdoptedUpToItsFirstHole() throws IOException {
        GpuDevice device = open(0);
        long range = driver.piecewise(MIB, 0b1011);
        IntStream.of(0, 1, 3).forEach(piece -> undo.add(() -> driver.free(range + piece * MIB)));
        long adopted = 2 * MIB - 5;
        device.checkOwns(range + 5, adopted);
        device.prepareForRdma(range + 5, adopted);
        assertTrue(refusal(device, range + 5, adopted + 1).contains("past the end"));

        // Peer access does not cover it, so another GPU must not read it with a kernel.
        GpuDevice other = open(1);
        Runs there = scattered(other, allocate(other, MIB), 100, 10);
        Runs here = scattered(device, range + 5, 100, 10);
        copy(device, onHost(filled(1000, 4)), here).awaitSuccess();
        copy(other, here, there).awaitSuccess();
        assertHolds(other, there, 4);
    }

    @Test
    void anAllocationMayOutliveItsDevice() throws IOException {
        GpuDevice device = open(0);
        Device.Allocation pinned = device.allocatePinned(MIB);
        device.close();
        pinned.segment().fill((byte) 1);
        pinned.close();
        assertThrows(IllegalStateException.class, () -> pinned.segment().fill((byte) 1));
    }

    @Test
    void aDriverWithoutDmaBufSaysSo() throws IOException {
        GpuDevice device = open(0);
        long address = allocate(device, MIB);
        driver.set("no_dma_buf", 1);
        assertThrows(IOException.class, () -> device.exportDmaBuf(address, MIB));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aNicsWritesAreFlushedOnlyWhereTheDevicesOrderingNeedsIt(int needed) throws IOException {
        driver.set("needs_flush", needed);
        long before = driver.get("flushes");
        Heard flush = new Heard();
        open(0).flushRdmaWrites(flush);
        flush.awaitSuccess();
        assertEquals(cuda() ? needed : 0, driver.get("flushes") - before);
    }

    private String unavailable(int index) {
        return assertThrows(UnavailableException.class, () -> provider().open(index))
                .getMessage();
    }

    private static String refusal(Device device, long address, long bytes) {
        return assertThrows(IllegalArgumentException.class, () -> device.checkOwns(address, bytes))
                .getMessage();
    }
}
