package io.kvbridge.cli.console;

import java.math.BigDecimal;
import java.time.Duration;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads a time as a decimal number of seconds, from a millisecond to a week. */
public final class Seconds implements ITypeConverter<Duration> {
    /** The longest time that the command takes from a user or a client. */
    public static final Duration LONGEST = Duration.ofDays(7);

    @Override
    public Duration convert(String text) {
        double seconds;
        try {
            seconds = new BigDecimal(text.strip()).doubleValue();
        } catch (NumberFormatException e) {
            throw new TypeConversionException("'" + text + "' is not a number of seconds, such as 30 or 0.5");
        }
        if (seconds < 0.001 || seconds > LONGEST.toSeconds()) {
            throw new TypeConversionException(
                    "'" + text + "' is not between 0.001 and " + LONGEST.toSeconds() + " seconds");
        }
        return Duration.ofNanos(Math.round(seconds * 1e9));
    }
}
