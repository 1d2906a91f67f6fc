package io.kvbridge.hwprofiles.report;

/** How a case ended, before it is judged. */
public enum Ending {
    /** It ran to its end, and every check passed. */
    CHECKS_PASSED,
    /** It ran, and a check failed. */
    CHECK_FAILED,
    /** It declined to run. */
    SKIPPED,
    /** It was never reached, timed out, was cancelled, or lost its worker. */
    UNFINISHED
}
