package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.Profile;
import io.kvbridge.hwprofiles.profile.Suite;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides whether a run passes. {@code qualify} and {@code check-report} both use it. */
public record Verdict(Status status, String reason) {
    public static Verdict of(Profile profile, List<CaseResult> cases, List<CaseResult> knownGaps) {
        if (!profile.hasCases()) {
            return fail("the profile has no cases");
        }
        List<CaseResult> failed = withStatus(cases, Status.FAIL);
        if (!failed.isEmpty()) {
            return fail(failed.size() + " of " + cases.size() + " cases failed; the first is "
                    + failed.getFirst().name() + ": " + failed.getFirst().detail());
        }
        Optional<String> miscounted = miscounted(profile, cases, knownGaps);
        if (miscounted.isPresent()) {
            return fail(miscounted.get());
        }
        List<CaseResult> notRun = withStatus(cases, Status.NOT_RUN_HARDWARE);
        if (!notRun.isEmpty()) {
            return new Verdict(Status.NOT_RUN_HARDWARE, notRun.getFirst().detail());
        }
        Map<String, CaseResult> passed = cases.stream().collect(Collectors.toMap(CaseResult::name, result -> result));
        for (Suite suite : profile.suites()) {
            for (String name : suite.work()) {
                CaseResult result = passed.get(suite.fullName(name));
                Optional<String> objection = objection(suite, name, result);
                if (objection.isPresent()) {
                    return fail(suite.fullName(name) + ": " + objection.get());
                }
            }
        }
        if (!passed.keySet().containsAll(profile.cleanupCases())) {
            return fail("a cleanup check is listed as a known gap");
        }
        return new Verdict(
                Status.PASS,
                "all " + cases.size() + " cases passed"
                        + (knownGaps.isEmpty() ? "" : ", apart from " + knownGaps.size() + " known gaps"));
    }

    private static Optional<String> miscounted(Profile profile, List<CaseResult> cases, List<CaseResult> knownGaps) {

        for (Suite suite : profile.suites()) {
            if (suite.work().size() == suite.knownGaps().size()) {
                return Optional.of("the suite " + suite.name() + " has no cases that could pass");
            }
        }
        Set<String> expected = new LinkedHashSet<>(profile.caseNames());
        for (CaseResult result :
                Stream.concat(cases.stream(), knownGaps.stream()).toList()) {
            if (!expected.remove(result.name())) {
                return Optional.of(result.name() + " is reported twice, or is not in the profile");
            }
        }
        return expected.stream().findFirst().map(name -> name + " has no result");
    }

    /** Checks a stored {@code PASS} against the evidence that is stored with it. */
    private static Optional<String> objection(Suite suite, String name, @Nullable CaseResult passed) {
        boolean gap = suite.gapOf(name).isPresent();
        if (passed == null) {
            return gap ? Optional.empty() : Optional.of("it is listed as a known gap, but the profile has no such gap");
        }
        if (gap) {
            return Optional.of("it is a known gap, but is counted as a pass");
        }
        if (passed.evidence().simulated()) {
            return Optional.of(Judge.RAN_ON_A_TEST_DOUBLE);
        }
        return Judge.wrongPathOrDevice(suite, passed.evidence())
                .or(() -> Judge.tooSlow(suite, name, passed.evidence()));
    }

    private static List<CaseResult> withStatus(List<CaseResult> cases, Status status) {
        return cases.stream().filter(result -> result.status() == status).toList();
    }

    private static Verdict fail(String reason) {
        return new Verdict(Status.FAIL, reason.lines().findFirst().orElse(""));
    }
}
