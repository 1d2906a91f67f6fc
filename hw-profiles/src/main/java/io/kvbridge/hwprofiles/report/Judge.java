package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.Suite;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Gives each case its status, and keeps the results of one run. */
public final class Judge {
    static final String RAN_ON_A_TEST_DOUBLE = "it ran on a test double, which is not hardware";

    private final boolean rehearsal;
    private final List<CaseResult> cases = new ArrayList<>();
    private final List<CaseResult> knownGaps = new ArrayList<>();

    /** In a rehearsal a case can fail but not pass, and no speed floor applies. */
    public Judge(boolean rehearsal) {
        this.rehearsal = rehearsal;
    }

    public CaseResult judge(Suite suite, String name, Ending ending, String detail, double seconds, Evidence seen) {
        Evidence evidence = rehearsal ? seen.asSimulated() : seen;
        Optional<String> invalid = switch (ending) {
            case UNFINISHED -> Optional.of(detail);
            case SKIPPED -> Optional.of("skipped: " + detail);
            case CHECKS_PASSED, CHECK_FAILED ->
                seen.simulated() && !rehearsal ? Optional.of(RAN_ON_A_TEST_DOUBLE) : Optional.empty();
        };
        Optional<String> failure = ending == Ending.CHECK_FAILED
                ? Optional.of(detail)
                : wrongPathOrDevice(suite, seen).or(() -> rehearsal ? Optional.empty() : tooSlow(suite, name, seen));
        Suite.KnownGap gap = suite.gapOf(name).orElse(null);
        Status status = Status.FAIL;
        List<CaseResult> list = cases;
        String text;
        if (invalid.isPresent()) {
            text = invalid.get();
        } else if (gap == null) {
            status = failure.isPresent() ? Status.FAIL : successStatus();
            text = failure.orElse(successDetail(detail));
        } else if (failure.isEmpty()) {
            text = "it is a known gap, yet it passed: remove the gap from the profile";
        } else if (failure.get().contains(gap.failsWith())) {
            list = knownGaps;
            text = gap.why() + " (" + failure.get() + ")";
        } else {
            text = "it is a known gap, but failed in another way: " + failure.get();
        }
        CaseResult result = new CaseResult(suite.fullName(name), status, text, seconds, evidence);
        list.add(result);
        return result;
    }

    /** Records a check that the supervisor made itself. */
    public CaseResult check(String name, Optional<String> failure) {
        CaseResult result = new CaseResult(
                name,
                failure.isPresent() ? Status.FAIL : successStatus(),
                failure.orElse(successDetail("")),
                0,
                rehearsal ? Evidence.NONE.asSimulated() : Evidence.NONE);
        cases.add(result);
        return result;
    }

    /** The results so far, followed by the given status for each of the names that has none. */
    public List<CaseResult> cases(List<String> names, Status otherwise, String why) {
        Set<String> left = new LinkedHashSet<>(names);
        Stream.concat(cases.stream(), knownGaps.stream()).forEach(result -> left.remove(result.name()));
        return Stream.concat(cases.stream(), left.stream().map(name -> CaseResult.of(name, otherwise, why)))
                .toList();
    }

    public List<CaseResult> knownGaps() {
        return List.copyOf(knownGaps);
    }

    /** Why outcomes with these paths do not show what the suite asks for; empty if they do. */
    public static Optional<String> wrongPath(Suite suite, List<String> paths) {
        if (suite.isShownBy(paths) && paths.stream().allMatch(suite::allows)) {
            return Optional.empty();
        }
        String used = paths.isEmpty() ? "no path" : String.join(" and ", paths);
        return Optional.of("it used " + used + ", not " + String.join(" or ", suite.outcomePath()) + " alone");
    }

    static Optional<String> wrongPathOrDevice(Suite suite, Evidence evidence) {
        Optional<String> wrongPath = wrongPath(suite, evidence.paths());
        if (wrongPath.isPresent()) {
            return wrongPath;
        }
        if (!evidence.sources().equals(suite.sources())
                || !evidence.destinations().equals(suite.destinations())) {
            return Optional.of("it copied from " + evidence.sources() + " to " + evidence.destinations() + ", not from "
                    + suite.sources() + " to " + suite.destinations());
        }
        return Optional.empty();
    }

    static Optional<String> tooSlow(Suite suite, String name, Evidence evidence) {
        return suite.floorOf(name)
                .filter(floor -> !(Double.isFinite(evidence.ratio()) && evidence.ratio() >= floor.floor()))
                .map(floor -> String.format(
                        Locale.ROOT,
                        "too slow: %.3f of the %s baseline, under the floor of %s",
                        evidence.ratio(),
                        floor.baseline(),
                        floor.floor()));
    }

    private Status successStatus() {
        return rehearsal ? Status.NOT_RUN_HARDWARE : Status.PASS;
    }

    private String successDetail(String detail) {
        return rehearsal ? "simulated: it passed in a rehearsal, which qualifies nothing" : detail;
    }
}
