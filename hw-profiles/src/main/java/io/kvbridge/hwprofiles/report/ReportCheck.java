package io.kvbridge.hwprofiles.report;

import io.kvbridge.hwprofiles.profile.Profile;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Decides whether a stored report shows a pass for one commit, its artifacts and one profile. */
public final class ReportCheck {
    public static final String DIRTY = "the code was built from a tree with uncommitted changes";

    private ReportCheck() {}

    /**
     * Every reason to refuse the report; empty if it is accepted.
     *
     * @param whole whether {@code artifacts} is all that there is, so that the report may name no other
     */
    public static List<String> objections(
            Report report,
            Profile profile,
            String commit,
            List<Artifact> artifacts,
            boolean whole,
            boolean allowDirty) {
        List<String> objections = new ArrayList<>();
        Verdict derived = Verdict.of(report.definition(), report.cases(), report.knownGaps());
        if (report.verdict() != Status.PASS) {
            objections.add("the verdict is " + report.verdict() + ": " + report.reason());
        } else if (derived.status() != Status.PASS) {
            objections.add("the verdict says PASS, but the cases do not: " + derived.reason());
        }
        if (report.simulated()) {
            objections.add("the run was simulated");
        } else if (report.verdict() == Status.PASS) {
            Hardware.missing(report.definition(), report.machine(), false)
                    .or(() -> profile.needsPeer()
                            ? Hardware.missingOnPeer(report.definition(), report.machine(), report.peer(), false)
                            : Optional.empty())
                    .ifPresent(why -> objections.add("the recorded hardware does not fit the profile: " + why));
        }
        if (!report.profile().equals(profile.name())) {
            objections.add("it is for the profile " + report.profile() + ", not " + profile.name());
        } else if (!report.definition().equals(profile)) {
            objections.add("it is for another definition of the profile " + profile.name());
        }
        if (!report.commit().equalsIgnoreCase(commit)) {
            objections.add("it is for the commit " + report.commit() + ", not " + commit);
        }
        if (report.dirty() && !allowDirty) {
            objections.add(DIRTY);
        }
        compare(report.artifacts(), artifacts, whole, objections);
        return objections;
    }

    private static void compare(List<Artifact> ran, List<Artifact> given, boolean whole, List<String> objections) {
        if (given.isEmpty()) {
            objections.add("there is no artifact to compare it with");
        }
        for (Artifact artifact : given) {
            if (!ran.contains(artifact)) {
                objections.add("the artifact " + artifact.name() + " with SHA-256 " + artifact.sha256()
                        + " is not one that ran");
            }
        }
        for (Artifact artifact : ran) {
            if (whole && given.stream().noneMatch(other -> other.name().equals(artifact.name()))) {
                objections.add("it ran with the artifact " + artifact.name() + ", which is not among those given");
            }
        }
    }
}
