package io.kvbridge.conformance;

import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * How one case went.
 *
 * @param detail why it failed or did not run; after a pass, what it measured, if anything
 * @param paths the paths that the outcomes named
 * @param devices the source's and the destination's device, as each worker described it
 * @param simulated whether a test double stood in for any library or device
 */
public record CaseResult(
        String name,
        Status status,
        String detail,
        Set<String> paths,
        List<String> devices,
        boolean simulated,
        Duration elapsed) {
    /** Only {@link #PASS} says that anything held. */
    public enum Status {
        PASS,
        FAIL,
        /** The path cannot get into the state that the case is about. */
        NOT_APPLICABLE,
        /** The path or a device is not here. */
        NOT_RUN_HARDWARE
    }

    /** Throws an {@link AssertionError} if the case failed, or its hardware is absent. */
    public CaseResult check() {
        if (status == Status.FAIL || status == Status.NOT_RUN_HARDWARE) {
            throw new AssertionError(this);
        }
        return this;
    }

    @Override
    public String toString() {
        return status + " " + name + " " + paths + (simulated ? " simulated " : " ") + elapsed.toMillis() + " ms"
                + (detail.isEmpty() ? "" : ": " + detail);
    }
}
