package io.kvbridge.gpu.levelzero;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Libc;
import io.kvbridge.doubles.GpuDouble;
import io.kvbridge.gpu.LevelZeroDevices;
import io.kvbridge.gpu.OnDouble;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.driver.Extent;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DmaBufTest {
    private static final long BYTES = 65536;
    private static final Extent WHOLE_POOL = new Extent(Extent.Kind.OWN, 1L << 40, 2 << 20);

    @ParameterizedTest
    @ValueSource(longs = {4096, 65536, 1 << 20})
    void memoryAtAnUnknownOffsetInItsDmaBufIsNotExported(long offset) throws IOException {
        GpuDouble driver = OnDouble.install("level-zero");
        long pooled = driver.pooled(offset, BYTES);
        try (GpuDevice device = new LevelZeroDevices().open(0)) {
            String cause = assertThrows(UnavailableException.class, () -> device.exportDmaBuf(pooled, BYTES))
                    .getMessage();
            assertTrue(cause.contains("shares its dma-buf"), cause);
        } finally {
            driver.free(pooled);
        }
    }

    @Test
    void anotherAllocatorsMemoryIsNeitherExportedNorSharedSinceItMayBeCompressed() throws IOException {
        GpuDouble driver = OnDouble.install("level-zero");
        long adopted = driver.pooled(0, WHOLE_POOL.bytes());
        try (GpuDevice device = new LevelZeroDevices().open(0)) {
            String cause = assertThrows(UnavailableException.class, () -> device.exportDmaBuf(adopted, BYTES))
                    .getMessage();
            assertTrue(cause.contains("RenderCompressedBuffersEnabled=0"), cause);
            assertThrows(
                    UnavailableException.class, () -> device.calls().call(ze -> ze.share(ze.locate(adopted, BYTES))));
        } finally {
            driver.free(adopted);
        }
    }

    @Test
    void itIsExportedOnlyWhereTheDriverReadsThatCompressionIsOff() {
        long bytes = WHOLE_POOL.bytes();
        assertDoesNotThrow(() -> ZeMemory.checkAdopted(
                WHOLE_POOL, bytes, Map.of("NEOReadDebugKeys", "1", "RenderCompressedBuffersEnabled", "0")));
        for (Map<String, String> half :
                List.of(Map.of("NEOReadDebugKeys", "1"), Map.of("RenderCompressedBuffersEnabled", "0"))) {
            assertThrows(UnavailableException.class, () -> ZeMemory.checkAdopted(WHOLE_POOL, bytes, half));
        }
    }

    @Test
    void ourOwnMemoryIsExportedThoughTheDriverReusedALongerAllocation() throws IOException {
        GpuDouble driver = OnDouble.install("level-zero");
        driver.set("spare_bytes", 2 << 20);
        try (GpuDevice device = new LevelZeroDevices().open(0);
                Device.Allocation memory = device.allocate(BYTES)) {
            Device.DmaBuf exported = device.exportDmaBuf(memory.address() + 100, 1);
            Libc.close(exported.descriptor());
            assertEquals(100, exported.offset());
        } finally {
            driver.set("spare_bytes", 0);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void anImportLeavesNoDescriptorWhetherOrNotTheDriverClosesIt(int driverCloses) throws IOException {
        OnDouble.install("level-zero").set("closes_imports", driverCloses);
        try (GpuDevice device = new LevelZeroDevices().open(0);
                Device.Allocation memory = device.allocate(BYTES)) {
            long before = dmaBufs();
            device.calls().run(driver -> {
                Extent allocation = driver.locate(memory.address(), BYTES);
                driver.map(driver.share(allocation), allocation.bytes()).close();
            });
            assertEquals(before, dmaBufs());
        }
    }

    @Test
    void aStaleHandleDoesNotMapWhatHasTakenItsDescriptorsNumber() throws IOException {
        OnDouble.install("level-zero");
        try (GpuDevice device = new LevelZeroDevices().open(0)) {
            byte[] handle;
            try (Device.Allocation freed = device.allocate(BYTES)) {
                handle = device.calls().call(driver -> driver.share(driver.locate(freed.address(), BYTES)));
            }
            try (Device.Allocation _ = device.allocate(BYTES)) {
                assertThrows(IOException.class, () -> device.calls().call(driver -> driver.map(handle, BYTES)));
            }
        }
    }

    private static long dmaBufs() throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return descriptors.filter(DmaBufTest::isDmaBuf).count();
        }
    }

    private static boolean isDmaBuf(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString().contains("simulated-gpu");
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }
}
