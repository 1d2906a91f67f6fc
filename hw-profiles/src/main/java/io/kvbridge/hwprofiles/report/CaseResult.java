package io.kvbridge.hwprofiles.report;

/** One line of a report. */
public record CaseResult(String name, Status status, String detail, double seconds, Evidence evidence) {
    /** A case that left no evidence, because it never ran or the supervisor made the check itself. */
    public static CaseResult of(String name, Status status, String detail) {
        return new CaseResult(name, status, detail, 0, Evidence.NONE);
    }
}
