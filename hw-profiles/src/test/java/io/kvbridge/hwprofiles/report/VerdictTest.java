package io.kvbridge.hwprofiles.report;

import static io.kvbridge.hwprofiles.Samples.HOST;
import static io.kvbridge.hwprofiles.Samples.TCP;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.hwprofiles.Samples;
import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VerdictTest {
    private static final Suite ONE = Samples.suite("a");
    private static final Suite TIMED =
            Samples.suite(List.of(), List.of(new Suite.Floor(1, 8, "socket", 0.5)), List.of());
    private static final Suite GAPPED =
            Samples.suite(List.of("a", "gap"), List.of(), List.of(new Suite.KnownGap("gap", "late", "driver fault")));

    private final Judge judge = new Judge(false);

    @Test
    void aCaseThatHeldOnItsPathAndDevicesPasses() {
        assertEquals(
                Status.PASS,
                after(ONE, Ending.CHECKS_PASSED, "", Evidence.of(List.of("none", "tcp"), HOST, HOST, false))
                        .status());
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "tcp,rdma", "tcp+staged", "none"})
    void aFallbackToAnotherPathFails(String path) {
        assertFails(
                "not tcp alone", after(ONE, Ending.CHECKS_PASSED, "", Evidence.of(List.of(path), HOST, HOST, false)));
    }

    @ParameterizedTest
    @CsvSource({"'tcp+staged,tcp+packed', PASS", "tcp, FAIL", "'tcp+staged,tcp+staged+other', FAIL"})
    void theBarePathMayStandBesideTheNamedOneButNotForIt(String paths, Status status) {
        Suite staged = new Suite(
                "s", "tcp", List.of("tcp+staged"), HOST, HOST, Map.of(), "", List.of("a"), List.of(), List.of());
        assertEquals(
                status,
                after(staged, Ending.CHECKS_PASSED, "", Evidence.of(List.of(paths), HOST, HOST, false))
                        .status());
    }

    @Test
    void anotherDeviceFails() {
        assertFails(
                "to [cuda:1]",
                after(ONE, Ending.CHECKS_PASSED, "", Evidence.of(List.of("tcp"), HOST, List.of("cuda:1"), false)));
    }

    @Test
    void aDoubleFails() {
        assertFails("test double", after(ONE, Ending.CHECKS_PASSED, "", TCP.asSimulated()));
    }

    @Test
    void aSkippedCaseFails() {
        assertFails("skipped: not for pipes", after(ONE, Ending.SKIPPED, "not for pipes", TCP));
    }

    @Test
    void aMissingCaseFails() {
        assertFails("s/b has no result", after(Samples.suite("a", "b"), Ending.CHECKS_PASSED, "", TCP));
    }

    @Test
    void aCaseThatIsReportedTwiceFails() {
        judge.judge(ONE, "a", Ending.CHECKS_PASSED, "", 0, TCP);
        assertFails("twice", after(ONE, Ending.CHECKS_PASSED, "", TCP));
    }

    @Test
    void noCasesFail() {
        assertFails("no cases", verdict());
        assertFails("no cases", verdict(Samples.suite()));
    }

    @ParameterizedTest
    @CsvSource({"0.499, FAIL", "0, FAIL", "NaN, FAIL", "Infinity, FAIL", "0.5, PASS"})
    void aMissedSpeedFloorFails(double ratio, Status status) {
        assertEquals(
                status,
                after(TIMED, Ending.CHECKS_PASSED, "", TCP.withSpeed(1, 2, ratio))
                        .status());
    }

    @Test
    void aKnownGapIsShownApartAndIsNoPass() {
        judge.judge(GAPPED, "gap", Ending.CHECK_FAILED, "a late write", 0, TCP);

        assertEquals(
                "all 2 cases passed, apart from 1 known gaps",
                after(GAPPED, Ending.CHECKS_PASSED, "", TCP).reason());
        assertEquals(Status.FAIL, judge.knownGaps().getFirst().status());
    }

    @ParameterizedTest
    @CsvSource({
        "CHECKS_PASSED, '', yet it passed",
        "CHECK_FAILED, a wrong byte, another way",
        "SKIPPED, late, skipped",
        "UNFINISHED, late, late"
    })
    void aKnownGapMustFailAsItSays(Ending ending, String detail, String reason) {
        judge.judge(GAPPED, "gap", ending, detail, 0, TCP);
        assertFails(reason, after(GAPPED, Ending.CHECKS_PASSED, "", TCP));
    }

    @Test
    void knownGapsAloneFail() {
        assertFails(
                "no cases",
                after(Samples.suite(List.of("gap"), List.of(), GAPPED.knownGaps()), Ending.CHECK_FAILED, "late", TCP));
    }

    @Test
    void aRehearsalIgnoresFloorsButNotFallbacks() {
        Judge rehearsal = new Judge(true);
        Evidence fallback = Evidence.of(List.of("rdma"), HOST, HOST, true);

        assertEquals(
                Status.NOT_RUN_HARDWARE,
                rehearsal
                        .judge(TIMED, "speed-1x8", Ending.CHECKS_PASSED, "", 0, TCP)
                        .status());
        assertEquals(
                Status.FAIL,
                rehearsal.judge(ONE, "a", Ending.CHECKS_PASSED, "", 0, fallback).status());
    }

    private Verdict after(Suite suite, Ending ending, String detail, Evidence evidence) {
        CaseResult result = judge.judge(suite, suite.work().getFirst(), ending, detail, 0, evidence);
        Verdict verdict = verdict(suite);
        // The verdict checks the evidence again, which must not hide a case that was let through.
        assertFalse(result.status() == Status.PASS && verdict.reason().startsWith(result.name() + ": "));
        return verdict;
    }

    private Verdict verdict(Suite... suites) {
        List<CaseResult> cases = new ArrayList<>(judge.cases(List.of(), Status.FAIL, ""));
        cases.add(CaseResult.of(Profile.PROCESSES_ENDED, Status.PASS, ""));
        return Verdict.of(Samples.profile(Profile.Gpus.NONE, suites), cases, judge.knownGaps());
    }

    private static void assertFails(String reason, Verdict verdict) {
        assertEquals(Status.FAIL, verdict.status());
        assertTrue(verdict.reason().contains(reason), verdict.reason());
    }
}
