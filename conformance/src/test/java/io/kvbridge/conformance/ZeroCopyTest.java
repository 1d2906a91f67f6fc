package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.kvbridge.Reason;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
class ZeroCopyTest {
    private static final Subject LENDING = Subject.of("tcp")
            .option("tcp.zero-copy", "true")
            .jvmFlags("--enable-native-access=ALL-UNNAMED")
            .sizeScale(0.125);

    /**
     * The whole copy is in the socket, and has yet to be read, when the source gives its blocks to another prompt.
     */
    private static final Case LATE_READER = new Case("late-reader", run -> {
        for (int round = 0; round < 5; round++) {
            Handoff handoff = new Handoff(run, Mode.READ, 1);
            handoff.startAndHold();
            handoff.operation(Role.SOURCE).cancel();
            handoff.end(Role.SOURCE, Reason.CANCELLED);
            // Whatever the socket holds arrives before the next handoff's last byte does.
            run.verifyPath(Mode.READ);
            handoff.abandon();
        }
    });

    @TestFactory
    Stream<DynamicTest> lendingConforms() {
        String[] slice = {
            "*.every-byte-*",
            "*.mid-copy",
            "*.before-the-confirm",
            "*.broken-path-*",
            "*.reader-that-wakes-late-*",
            "shortage.Pipe.lend",
            "shortage.Line.descriptor"
        };
        return Suite.cases(LENDING, Boolean.getBoolean("net.all-cases") ? new String[] {"*"} : slice)
                .map(each -> dynamicTest(each.name(), each::check));
    }

    @Test
    void theLateConfirmAloneStopsAReaderOfReusedPages(@TempDir Path classes) {
        try (Suite suite = new Suite(new Mutant(classes).silenceTheSource().of(LENDING.expectPath("tcp+zero-copy")))) {
            suite.run(LATE_READER).check();
        }
    }

    @Test
    void aConfirmThatTrailsLentPagesGivesAFalseSuccess(@TempDir Path classes) {
        Mutant mutant = new Mutant(classes).silenceTheSource().dropCalls("internal.io.Outbound", _ -> true, "markLent");
        try (Suite suite = new Suite(mutant.of(LENDING))) {
            String detail = suite.run(LATE_READER).detail();
            assertTrue(detail.startsWith(Violation.FALSE_SUCCESS.toString()), detail);
        }
    }

    @Test
    void shortRunsSmallCopiesAndTlsAreCopiedAndSaySo(@TempDir Path folder) throws IOException {
        try (Suite suite =
                new Suite(Authority.in(folder).sign(Authority.LOOPBACK).secure(LENDING))) {
            assertEquals(Set.of("tcp+tls"), suite.start().check().paths());
        }
        try (Suite suite = new Suite(LENDING)) {
            Case unlent = new Case("unlent", run -> {
                for (int blockBytes : new int[] {256, 32 << 10}) {
                    int blocks = blockBytes == 256 ? 4096 : 1;
                    Handoff handoff = new Handoff(
                            Mode.PUSH,
                            run.source().take(1, blockBytes, blocks),
                            run.destination().take(1, blockBytes, blocks));
                    handoff.start();
                    handoff.succeed();
                }
            });
            assertEquals(Set.of("tcp"), suite.run(unlent).check().paths());
        }
    }
}
