package io.kvbridge.hwprofiles.report;

/** The verdict of a run, and the status of a case. */
public enum Status {
    PASS,
    FAIL,
    NOT_RUN_HARDWARE
}
