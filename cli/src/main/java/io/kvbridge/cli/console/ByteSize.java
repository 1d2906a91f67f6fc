package io.kvbridge.cli.console;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads and shows sizes: plain bytes, decimal units ({@code 2GB}) or binary ones ({@code 32KiB}, {@code 32K}). */
public final class ByteSize implements ITypeConverter<Long> {
    private static final String PREFIXES = "KMGT";
    private static final Pattern SIZE =
            Pattern.compile("(\\d{1,20}(?:\\.\\d{1,20})?) ?(?:([KMGT])(iB|i|B)?|B)?", Pattern.CASE_INSENSITIVE);

    @Override
    public Long convert(String text) {
        Matcher size = SIZE.matcher(text.strip());
        if (!size.matches()) {
            throw new TypeConversionException("'" + text + "' is not a size such as 4096, 32KiB or 2GB");
        }
        int power = size.group(2) == null ? 0 : PREFIXES.indexOf(size.group(2).toUpperCase(Locale.ROOT)) + 1;
        BigDecimal unit = BigDecimal.valueOf("B".equalsIgnoreCase(size.group(3)) ? 1000 : 1024)
                .pow(power);
        BigDecimal bytes = new BigDecimal(size.group(1)).multiply(unit);
        if (bytes.signum() == 0 || bytes.stripTrailingZeros().scale() > 0) {
            throw new TypeConversionException("'" + text + "' is not a whole number of bytes above 0");
        }
        if (bytes.compareTo(BigDecimal.valueOf(1L << 50)) > 0) {
            throw new TypeConversionException("'" + text + "' is above the limit of 1024TiB");
        }
        return bytes.longValueExact();
    }

    /** A size for people, to one decimal. */
    public static String show(long bytes) {
        int power = Math.min(PREFIXES.length(), Math.max(0, 63 - Long.numberOfLeadingZeros(bytes)) / 10);
        if (power == 0) {
            return bytes + " B";
        }
        String number = String.format(Locale.ROOT, "%.1f", bytes / Math.pow(1024, power));
        return number.replace(".0", "") + " " + PREFIXES.charAt(power - 1) + "iB";
    }
}
