package io.kvbridge.cli.input;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** The prompt lengths of a workload, in tokens. */
public final class Trace {
    public static final int MOST_REQUESTS = 10_000_000;

    private static final int MOST_TOKENS = 100_000_000;
    private static final String FIELD = "input_length";

    /** Short and long prompts, one of them more than a default pool holds. */
    private static final List<Integer> BUILT_IN =
            List.of(2048, 4096, 700, 1500, 9000, 2500, 128, 1024, 3300, 512, 6000, 1900, 260, 3000, 900, 1200);

    private Trace() {}

    /** The built-in prompts: once, or repeated until there are as many as asked for. */
    public static List<Integer> builtIn(@Nullable Integer requests) {
        return IntStream.range(0, Objects.requireNonNullElse(requests, BUILT_IN.size()))
                .mapToObj(index -> BUILT_IN.get(index % BUILT_IN.size()))
                .toList();
    }

    /** Reads JSON lines up to the end, or until it has as many requests as asked for. */
    public static List<Integer> read(Path file, @Nullable Integer requests) {
        return JsonFile.read("--trace", file, -1, parser -> {
            List<Integer> lengths = new ArrayList<>();
            while ((requests == null || lengths.size() < requests) && parser.nextToken() != null) {
                if (lengths.size() == MOST_REQUESTS) {
                    throw new IllegalArgumentException(
                            "it has more than " + MOST_REQUESTS + " requests; give --requests");
                }
                lengths.add(inputLength(parser));
            }
            if (lengths.isEmpty()) {
                throw new IllegalArgumentException("it has no requests");
            }
            return lengths;
        });
    }

    private static int inputLength(JsonParser parser) {
        String line = "line " + parser.currentTokenLocation().getLineNr();
        if (!parser.hasToken(JsonToken.START_OBJECT)) {
            throw new IllegalArgumentException(
                    line + " is not a JSON object; a trace has one on each line, such as {\"" + FIELD + "\": 4096}");
        }
        int tokens = -1;
        for (String name = parser.nextName(); name != null; name = parser.nextName()) {
            JsonToken value = parser.nextToken();
            if (!name.equalsIgnoreCase(FIELD)) {
                parser.skipChildren();
                continue;
            }
            if (tokens >= 0) {
                throw new IllegalArgumentException(line + " has " + FIELD + " twice");
            }
            double number = value.isNumeric() ? parser.getDoubleValue() : Double.NaN;
            if (!(number >= 1 && number <= MOST_TOKENS && number == Math.rint(number))) {
                String text = parser.getString();
                String shown = text.substring(0, Math.min(text.length(), 40));
                throw new IllegalArgumentException(line + " has " + FIELD + " "
                        + (value == JsonToken.VALUE_STRING ? "\"" + shown + "\" in quotes" : shown)
                        + ", and needs a whole number from 1 to " + MOST_TOKENS);
            }
            tokens = (int) number;
        }
        if (tokens < 0) {
            throw new IllegalArgumentException(line + " has no " + FIELD);
        }
        return tokens;
    }
}
