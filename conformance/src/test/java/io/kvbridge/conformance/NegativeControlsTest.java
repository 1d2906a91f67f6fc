package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Reason;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The suite must fail a library that breaks a rule, and for that reason. Each of these cases passes on the real one.
 */
class NegativeControlsTest {
    private static final Subject TCP = Subject.of("tcp").sizeScale(0.125);
    private static final Subject PULLER =
            Subject.of(SocketPuller.PATH).sizeScale(0.125).option(SocketPuller.STOPS_READERS, "false");

    private static final String PINS = "internal.route.pipe.CopyPins";

    private Mutant mutant;

    @BeforeEach
    void makeMutant(@TempDir Path classes) {
        mutant = new Mutant(classes);
    }

    private void fails(Subject subject, Function<Suite, CaseResult> run, Violation kind, String what) {
        try (Suite suite = new Suite(mutant.of(subject))) {
            CaseResult result = run.apply(suite);
            assertEquals(CaseResult.Status.FAIL, result.status(), result::toString);
            String first = result.detail().lines().findFirst().orElseThrow();
            assertTrue(first.startsWith(kind + ": ") && first.contains(what), result::toString);
        }
    }

    private void fails(Subject subject, String name, Violation kind, String what) {
        fails(subject, suite -> suite.run(name), kind, what);
    }

    @Test
    void rule1AVerdictThatReleasesBlocksLetsAPullerWriteLate() {
        mutant.dropCalls("internal.op.Leg", _ -> true, "retain").dropCalls("internal.op.Leg", _ -> true, "release");
        fails(PULLER, "read.stalled-drain-is-forced", Violation.LATE_WRITE, "destination's slices");
    }

    private static Mutant settlingWithoutWaitingForPins(Mutant mutant) {
        return mutant.dropCalls(PINS, _ -> true, "retain")
                .empty(PINS, "unpin")
                .dropCalls(PINS, "close"::equals, "release");
    }

    @Test
    void rule1AVerdictThatReleasesBlocksLetsAPipeWriteLate() {
        settlingWithoutWaitingForPins(mutant);
        fails(TCP, "read.endless-drain-is-quarantined-until-proof", Violation.LATE_WRITE, "destination's slices");
    }

    @Test
    void rule1AVerdictThatChangesIsNoticed() {
        mutant.replace("internal.op.Op", "cancel", UnsafeReplacements.class, "cancelEvenIfDecided");
        fails(TCP, "read.success-stays-a-success", Violation.CHANGED_VERDICT, "became");
    }

    static Mutant landingEndedCopies(Mutant mutant) {
        return settlingWithoutWaitingForPins(mutant).empty(PINS, "live").empty(PINS, "pin");
    }

    @Test
    void rule2APipeThatLandsTheBytesOfAnEndedCopyWritesLate() {
        landingEndedCopies(mutant);
        fails(TCP, "read.destination-cancels.mid-copy", Violation.LATE_WRITE, "destination's slices");
    }

    @Test
    void rule3ASourceThatConfirmsAfterItLetGoGivesAFalseSuccess() {
        mutant.silenceTheSource();
        mutant.empty("internal.route.pull.PullSender", "heldThroughout");
        fails(PULLER, "read.reader-that-wakes-late-gets-no-success", Violation.FALSE_SUCCESS, "held the granted data");
    }

    @Test
    void rule3TheConfirmAloneStopsAReaderThatTookAnotherPromptsData() {
        mutant.silenceTheSource();
        Case unheard = new Case("unheard", run -> {
            Handoff handoff = new Handoff(run, Mode.READ);
            handoff.startAndHold();
            handoff.operation(Role.SOURCE).cancel();
            handoff.end(Role.SOURCE, Reason.CANCELLED);
            // This handoff's reads, and its confirm, come after the other's.
            run.verifyPath(Mode.READ);
            int[] ids = handoff.to.ids;
            assertTrue(handoff.to.endpoint.api.matching(handoff.to.pool, ids, handoff.from.marker) > 0);
            handoff.operation(Role.DESTINATION).cancel();
            handoff.end(Role.DESTINATION, Reason.CANCELLED);
        });
        try (Suite suite = new Suite(mutant.of(PULLER))) {
            suite.run(unheard).check();
        }
    }

    @Test
    void rule4ASourceThatDoesNotWaitReleasesEarly() {
        mutant.empty("internal.route.pull.PullSender", "drainNanos");
        fails(PULLER, "read.source-holds-until-its-reader-settles", Violation.EARLY_RELEASE, "within its grace");
    }

    @Test
    void rule5TakingTimeForProofLetsAStuckReadWriteLate() {
        mutant.replace("internal.op.Op", "onOverdue", UnsafeReplacements.class, "settleAnyway");
        fails(
                PULLER.option("force-after-millis", "3600000"),
                "read.endless-drain-is-quarantined-until-proof",
                Violation.LATE_WRITE,
                "destination's slices");
    }

    @Test
    void rule6ALedgerThatAllowsOverlapLetsASecondWriterIn() {
        mutant.empty("fencing.Ledger", "refuseOverlap");
        fails(
                TCP,
                "read.second-writer-of-a-slot-is-refused",
                Violation.NOT_REFUSED,
                "a second read into the same slot");
    }

    @Test
    void rule7IdsThatRepeatAfterARestartGiveAFalseSuccess() {
        mutant.replace("internal.net.NioPlatform", "random", UnsafeReplacements.class, "sameInEveryIncarnation");
        fails(TCP, "read.old-ticket-fails-after-a-restart", Violation.FALSE_SUCCESS, "held the granted data");
    }

    @Test
    void memoryThatIsNeverFreedIsALeak() {
        mutant.empty("internal.device.HostAllocation", "close");
        Case handoff = new Case("handoff", run -> {
            run.leakLimit = Duration.ZERO;
            run.verifyPath(Mode.READ);
        });
        fails(TCP, suite -> suite.run(handoff), Violation.LEAK, "native bytes");
    }
}
