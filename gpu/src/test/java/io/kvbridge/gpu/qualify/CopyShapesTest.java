package io.kvbridge.gpu.qualify;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.kvbridge.gpu.OnDouble;
import io.kvbridge.gpu.device.GpuDevice;
import io.kvbridge.gpu.qualify.CopyCheck.Where;
import java.io.IOException;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CopyShapesTest extends OnDouble {
    private static final int BYTES = 64 << 10;
    private static final int SEEDS = 12;

    @ParameterizedTest
    @CsvSource({"PINNED,DEVICE", "DEVICE,PINNED", "PAGEABLE,DEVICE", "DEVICE,PAGEABLE", "DEVICE,DEVICE"})
    void everyByteArrivesAndNoOtherChangesAcrossEveryWindowBoundary(Where from, Where to) throws IOException {
        GpuDevice device = open(0);
        check(device, from, device, to);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void twoGpusCopyWithOrWithoutPeerAccess(int noPeerAccess) throws IOException {
        driver.set("no_peer_access", noPeerAccess);
        check(open(1), Where.DEVICE, open(0), Where.DEVICE);
    }

    @Test
    void theChecksForRealHardwareAllPass() throws IOException {
        for (String name : DeviceChecks.names()) {
            assertEquals(Optional.empty(), DeviceChecks.run(kind, 0, name), name);
        }
    }

    private static void check(GpuDevice source, Where from, GpuDevice destination, Where to) throws IOException {
        try (CopyCheck check = new CopyCheck(source, from, destination, to, BYTES)) {
            for (int seed = 0; seed < SEEDS; seed++) {
                check.run(seed);
            }
        }
    }
}
