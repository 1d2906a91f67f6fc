package io.kvbridge.transport.nixl.internal;

import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** The cases that turn on how a puller stops. {@link RealConformanceTest} runs them all. */
class SimulatedConformanceTest {
    private static final String[] CASES = {
        "*.every-byte-arrives-*",
        "read.small-and-odd-sizes-arrive",
        "read.head-slices-arrive-by-byte",
        "read.*.mid-copy",
        "read.*drain*",
        "read.source-holds-*",
        "read.reader-that-wakes-late-*",
        "read.*-is-killed.*",
        "process.*"
    };

    @TestFactory
    Stream<DynamicTest> theDoubleConforms() throws IOException {
        NixlDouble.install();
        return Suite.cases(Subject.of("nixl").sizeScale(0.25), CASES)
                .map(each -> DynamicTest.dynamicTest(each.name(), each::check));
    }

    /** Unpacked, this copy is slow, so the reader spins many times for each of its runs. */
    @TestFactory
    Stream<DynamicTest> aReaderThatSpinsMakesNoGarbage() throws IOException {
        NixlDouble.install();
        return Suite.cases(Subject.of("nixl").option("nixl.min-run-bytes", "0"), "read.cost-*")
                .map(each -> DynamicTest.dynamicTest(each.name(), each::check));
    }
}
