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
        return cases(Subject.of("local/ring"));
    }

    @TestFactory
    Stream<DynamicTest> processReadsConform() throws IOException {
        org.junit.jupiter.api.Assumptions.assumeTrue(LocalPathsTest.ptraceIsUnrestricted());
        return cases(Subject.of("local/cma"));
    }

    @TestFactory
    Stream<DynamicTest> theRingConformsWithFiveIoThreads() {
        return cases(Subject.of("local/ring").sizeScale(0.125).option("io-threads", "5"));
    }

    @TestFactory
    Stream<DynamicTest> theRingSurvivesShortages() {
        return cases(Subject.of("local/ring").sizeScale(0.125), "links.*", "shortage.*");
    }

    @TestFactory
    Stream<DynamicTest> processReadsSurviveShortages() throws IOException {
        org.junit.jupiter.api.Assumptions.assumeTrue(LocalPathsTest.ptraceIsUnrestricted());
        return cases(Subject.of("local/cma").sizeScale(0.125), "links.*", "shortage.*");
    }

    private static Stream<DynamicTest> cases(Subject subject, String... patterns) {
        return Suite.cases(subject, patterns).map(pending -> dynamicTest(pending.name(), pending::check));
    }
}
