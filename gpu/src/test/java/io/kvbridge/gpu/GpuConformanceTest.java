package io.kvbridge.gpu;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.conformance.Side;
import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Two cases on each of the five ways; with {@code -Dgpu.all-cases=true}, every case. */
@ParameterizedClass(name = "{0} (simulated)")
@ValueSource(strings = {"cuda", "level-zero"})
class GpuConformanceTest {
    private static final String[] SLICE = {"push.every-byte-*", "read.destination-cancels.mid-copy"};

    @Parameter
    String kind;

    @BeforeEach
    void installDouble() throws IOException {
        OnDouble.install(kind);
    }

    @TestFactory
    Stream<DynamicTest> gpuToGpuOverIpc() {
        return cases(Subject.of("local/" + kind + "-ipc").source(gpu(0)).destination(gpu(1)));
    }

    /** Level Zero then gets the peer's dma-buf over a socket. */
    @Test
    void ipcWorksWhereAContainersFilterForbidsTakingAPeersDescriptor() throws Exception {
        Subject contained = Subject.of("local/" + kind + "-ipc")
                .gpu(kind, 0)
                .sizeScale(1 / 16.)
                .environment("KVBRIDGE_DOUBLE_CONTAINED", "1");
        assertTrue(Suite.cases(contained, "read.every-byte-*")
                .findFirst()
                .orElseThrow()
                .check()
                .simulated());
    }

    @TestFactory
    Stream<DynamicTest> gpuToGpuStaged() {
        return cases(Subject.of("tcp").gpu(kind, 0).expectPath("staged"));
    }

    @TestFactory
    Stream<DynamicTest> gpuToHost() {
        return cases(Subject.of("tcp").source(gpu(0)).expectPath("staged"));
    }

    @TestFactory
    Stream<DynamicTest> hostToGpu() {
        return cases(Subject.of("tcp").destination(gpu(0)).expectPath("staged"));
    }

    @TestFactory
    Stream<DynamicTest> aGpuReadsASharedPool() {
        return cases(Subject.of("local/shared").destination(gpu(0)));
    }

    private Side gpu(int index) {
        return Side.gpu(kind, index);
    }

    private static Stream<DynamicTest> cases(Subject subject) {
        Subject small = subject.sizeScale(1 / 16.).environment("KVBRIDGE_DOUBLE_STRICT", "1");
        return Suite.cases(small, Boolean.getBoolean("gpu.all-cases") ? new String[0] : SLICE)
                .map(each ->
                        dynamicTest(each.name(), () -> assertTrue(each.check().simulated())));
    }
}
