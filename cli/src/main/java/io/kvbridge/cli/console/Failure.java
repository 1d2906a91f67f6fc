package io.kvbridge.cli.console;

import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.UnavailableException;
import io.kvbridge.hwprofiles.profile.BadInputException;

/** Ends a command with one line for people and an exit code for scripts. */
public final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int FAILED = 1;
    private static final int USAGE = 2;
    private static final int UNAVAILABLE = 3;

    private final int exitCode;
    private final String text;

    private final transient Reason reason;

    private Failure(int exitCode, String text) {
        this(exitCode, text, Reason.REFUSED);
    }

    private Failure(int exitCode, String text, Reason reason) {
        super(text);
        this.exitCode = exitCode;
        this.text = text;
        this.reason = reason;
    }

    /** The command ran and failed. */
    public static Failure failed(String cause) {
        return new Failure(FAILED, cause);
    }

    /** An operation failed. If the required path does not reach the peer, that counts as unavailable. */
    public static Failure failed(String what, Outcome outcome) {
        int exitCode = outcome.reason() == Reason.NO_PATH ? UNAVAILABLE : FAILED;
        String fix = outcome.reason() == Reason.UNAUTHENTICATED ? "; set the same KVBRIDGE_SECRET on both sides" : "";
        return new Failure(exitCode, what + ": " + outcome.reason() + ": " + outcome.detail() + fix, outcome.reason());
    }

    /** Bad usage or bad input. */
    public static Failure usage(String cause) {
        return new Failure(USAGE, cause);
    }

    /** The path, device or profile that was asked for is not available on this machine. */
    public static Failure unavailable(String cause) {
        return new Failure(UNAVAILABLE, cause);
    }

    /** Refuses bad input. */
    public static void require(boolean good, String cause) {
        if (!good) {
            throw usage(cause);
        }
    }

    /** What to tell the user about anything that was thrown. */
    public static Failure of(Throwable thrown) {
        return switch (thrown) {
            case Failure failure -> failure;
            case BadInputException bad -> usage(String.valueOf(bad.getMessage()));
            case UnavailableException absent -> unavailable(String.valueOf(absent.getMessage()));
            case QuarantinedException held -> failed("quarantined: " + held.getMessage());
            default -> failed(thrown + " (--verbose shows where)");
        };
    }

    public int exitCode() {
        return exitCode;
    }

    /** The reason of the operation that failed; {@link Reason#REFUSED} if it was none. */
    public Reason reason() {
        return reason;
    }

    public boolean isUnavailable() {
        return exitCode == UNAVAILABLE;
    }

    @Override
    public String getMessage() {
        return text;
    }

    /** The line for standard error. */
    public String line() {
        return (isUnavailable() ? "NOT_RUN_HARDWARE: " : "kvbridge: ") + Output.plain(text);
    }
}
