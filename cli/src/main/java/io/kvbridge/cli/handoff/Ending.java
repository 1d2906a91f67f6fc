package io.kvbridge.cli.handoff;

import io.kvbridge.Reason;

/**
 * How a chunk ended on one side.
 *
 * @param reason the name of a {@link Reason}
 * @param landed what had reached a destination by the time that it had settled
 */
record Ending(String reason, String detail, String path, Landed landed, Tally tally) {
    boolean succeeded() {
        return reason.equals(Reason.NONE.name());
    }
}
