package io.kvbridge.hwprofiles.report;

import java.util.Arrays;
import java.util.Locale;

/** Escapes text for XML and HTML. */
public final class Markup {
    private Markup() {}

    /** Also replaces what XML 1.0 cannot hold at all, such as the colour codes in a log. */
    static String escape(String text) {
        StringBuilder out = new StringBuilder();
        text.codePoints().forEach(c -> {
            if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'') {
                out.append("&#").append(c).append(';');
            } else {
                boolean control = c < ' ' && c != '\n' && c != '\t' && c != '\r';
                out.appendCodePoint(control || (c >= 0xD800 && c <= 0xDFFF) || c == 0xFFFE || c == 0xFFFF ? 0xFFFD : c);
            }
        });
        return out.toString();
    }

    /** Fills a template. Every value but a number is escaped, so markup can come only from the template. */
    public static String fill(String template, Object... values) {
        Object[] safe = Arrays.stream(values)
                .map(value -> value instanceof Number ? value : escape(value.toString()))
                .toArray();
        return String.format(Locale.ROOT, template, safe);
    }
}
