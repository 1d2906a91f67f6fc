package io.kvbridge.embed;

import io.kvbridge.ConflictException;
import io.kvbridge.QuarantinedException;
import io.kvbridge.UnavailableException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import org.slf4j.LoggerFactory;

/** Turns whatever an entry throws into its negative result. A throwable that left an upcall would end the process. */
final class Errors {
    /** The result when even the error could not be described. */
    private static final long UNDESCRIBED = -1;

    private Errors() {}

    static long report(Throwable thrown) {
        try {
            String kind = kind(thrown);
            String message = thrown.getMessage();
            if (kind.equals("internal")) {
                LoggerFactory.getLogger(Errors.class).error("An entry failed unexpectedly", thrown);
                message = null;
            }
            return -Handles.addJson(Map.of("kind", kind, "message", message == null ? thrown.toString() : message));
        } catch (Throwable again) {
            return UNDESCRIBED;
        }
    }

    private static String kind(Throwable thrown) {
        return switch (thrown) {
            case ConflictException _ -> "conflict";
            case QuarantinedException _ -> "quarantined";
            case UnavailableException _ -> "unavailable";
            case IllegalStateException _ -> "state";
            case IllegalArgumentException _, IndexOutOfBoundsException _, ArithmeticException _ -> "argument";
            case IOException _, UncheckedIOException _ -> "io";
            case OutOfMemoryError _ -> "memory";
            default -> "internal";
        };
    }
}
