package io.kvbridge.transport.local;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class LocalConformanceTest {
    @TestFactory
    Stream<DynamicTest> theRingConforms() {
        return cases("local/ring");
    }

    @TestFactory
    Stream<DynamicTest> processReadsConform() throws IOException {
        org.junit.jupiter.api.Assumptions.assumeTrue(LocalPathsTest.ptraceIsUnrestricted());
        return cases("local/cma");
    }

    private static Stream<DynamicTest> cases(String path) {
        return Suite.cases(Subject.of(path)).map(pending -> dynamicTest(pending.name(), pending::check));
    }
}
