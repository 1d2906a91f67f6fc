package io.kvbridge.transport.local;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.conformance.Mutant;
import io.kvbridge.conformance.Subject;
import io.kvbridge.conformance.Suite;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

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

    @TestFactory
    Stream<DynamicTest> sharedPoolsConform() {
        return cases(Subject.of("local/shared").sizeScale(0.25));
    }

    @TestFactory
    Stream<DynamicTest> sharedPoolsSurviveShortages() {
        return cases(Subject.of("local/shared").sizeScale(0.125), "links.*", "shortage.*");
    }

    @Test
    void withoutTheConfirmALateReaderOfASharedPoolSucceedsWithOtherBytes(@TempDir Path classes) {
        Mutant mutant =
                new Mutant(classes).silenceTheSource().empty("internal.route.pull.PullSender", "heldThroughout");
        try (Suite suite = new Suite(mutant.of(Subject.of("local/shared").sizeScale(0.125)))) {
            String detail =
                    suite.run("read.reader-that-wakes-late-gets-no-success").detail();
            assertTrue(detail.contains("held the granted data"), detail);
        }
    }

    private static Stream<DynamicTest> cases(Subject subject, String... patterns) {
        return Suite.cases(subject, patterns).map(pending -> dynamicTest(pending.name(), pending::check));
    }
}
