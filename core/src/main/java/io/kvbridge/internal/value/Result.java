package io.kvbridge.internal.value;

import io.kvbridge.Outcome;
import io.kvbridge.Reason;

/** An outcome, and what a failed attempt says about trying again. */
public record Result(Reason reason, String detail, String path, long bytes, Retry retry) implements Outcome {
    public static final String NO_PATH = "none";
    public static final Result SUCCESS = failure(Reason.NONE, "");
    public static final Result BRIDGE_CLOSED = failure(Reason.CLOSED, "the bridge closed");

    private static final int MAX_FOREIGN_CHARS = 2000;

    public enum Retry {
        NEVER,
        /** On this path or, if it keeps failing, the next. */
        LATER,
        /** This path cannot carry this memory. */
        ELSEWHERE
    }

    public static Result failure(Reason reason, String detail) {
        return failure(reason, detail, Retry.NEVER);
    }

    public static Result failure(Reason reason, String detail, Retry retry) {
        return new Result(reason, detail, NO_PATH, 0, retry);
    }

    /** The message of an exception, or its class where it has none. */
    public static String describe(Throwable cause) {
        return cause.getMessage() == null ? cause.toString() : cause.getMessage();
    }

    /** Somebody else's text, cut to one line of bounded length so that it cannot forge a log entry. */
    public static String printable(String text) {
        char[] line =
                (text.length() > MAX_FOREIGN_CHARS ? text.substring(0, MAX_FOREIGN_CHARS) + "..." : text).toCharArray();
        for (int i = 0; i < line.length; i++) {
            if (Character.isISOControl(line[i]) || line[i] == '\u2028' || line[i] == '\u2029') {
                line[i] = ' ';
            }
        }
        return new String(line);
    }

    @Override
    public boolean succeeded() {
        return reason == Reason.NONE;
    }

    public Result on(String usedPath, long movedBytes) {
        return new Result(reason, detail, usedPath, movedBytes, retry);
    }

    /** The same event as the other side should hear of it. */
    public Result forPeer() {
        if (reason == Reason.CANCELLED || reason == Reason.CLOSED) {
            return failure(Reason.PEER_CANCELLED, detail, retry);
        }
        return reason == Reason.TIMED_OUT ? failure(Reason.PEER_TIMED_OUT, detail, retry) : this;
    }

    @Override
    public String toString() {
        return succeeded() ? "succeeded: " + bytes + " bytes over " + path : reason + ": " + detail;
    }
}
