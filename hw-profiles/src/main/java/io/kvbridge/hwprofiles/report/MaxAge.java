package io.kvbridge.hwprofiles.report;

import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Optional;

/** How long a result stays valid. */
public record MaxAge(Duration limit, Instant now) {
    private static final Duration CLOCK_SKEW = Duration.ofMinutes(10);

    /** Why a run that started then is too old; empty if it is not. */
    public Optional<String> objection(String startedAt) {
        Duration age;
        try {
            age = Duration.between(Instant.parse(startedAt), now);
        } catch (DateTimeParseException e) {
            return Optional.of("its date '" + startedAt + "' cannot be read");
        }
        if (age.plus(CLOCK_SKEW).isNegative()) {
            return Optional.of("it is dated " + startedAt + ", in the future; check the clocks");
        }
        return age.compareTo(limit) <= 0
                ? Optional.empty()
                : Optional.of("it is stale: it started " + startedAt + ", " + hours(age)
                        + " hours ago, and the limit is " + hours(limit));
    }

    private static String hours(Duration time) {
        return String.format(Locale.ROOT, "%.2f", time.toSeconds() / 3600.0).replaceAll("\\.?0+$", "");
    }
}
