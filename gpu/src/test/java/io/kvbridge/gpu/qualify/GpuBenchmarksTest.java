package io.kvbridge.gpu.qualify;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.conformance.JvmCommand;
import io.kvbridge.gpu.OnDouble;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GpuBenchmarksTest extends OnDouble {
    private static final long RUN_BYTES = 4096;
    private static final long BYTES = 4 * Shape.PLANES * RUN_BYTES;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void stagingIsVerifiedAndLabelledSimulated(boolean toHost) throws IOException {
        assertSimulated(GpuBenchmarks.staging(kind, 0, toHost, RUN_BYTES, BYTES));
    }

    @Test
    void ipcIsVerifiedAndLabelledSimulated() throws IOException {
        assertSimulated(GpuBenchmarks.ipc(kind, 0, RUN_BYTES, BYTES, GpuBenchmarksTest::jvm));
    }

    @Test
    void aBlockInTheWrongPlaceFailsTheVerification() {
        Shape shape = Shape.of(RUN_BYTES, BYTES);
        MemorySegment plane = filled(shape.planeBytes(), 0);
        shape.fill(plane, 0, new int[] {0, 1, 3, 2});
        assertThrows(IOException.class, () -> shape.verify(plane, 0, shape.inOrder()));
    }

    private static ProcessBuilder jvm(Class<?> main) {
        return JvmCommand.of(main)
                .flags(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"))
                .builder();
    }

    private static void assertSimulated(GpuBenchmarks.Result result) {
        assertEquals(BYTES, result.bytes());
        assertTrue(result.ratio() > 0 && result.toString().endsWith("(simulated)"), result.toString());
    }
}
