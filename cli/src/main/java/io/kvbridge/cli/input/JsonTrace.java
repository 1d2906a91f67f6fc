package io.kvbridge.cli.input;

import java.io.IOException;
import java.io.InputStream;
import java.util.stream.LongStream;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/**
 * Reads a trace of JSON lines, or one JSON array. Other fields are skipped unread, so a line may have any
 * length.
 */
final class JsonTrace {
    private static final String FIELD = "input_length";
    private static final String IDS = "hash_ids";
    private static final int MAX_IDS = 1 << 20;

    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxStringLength(1_000_000).build())
            // Otherwise the parser would keep the name of every field that it skips.
            .disable(TokenStreamFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
            // Python writes Infinity and NaN bare.
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();

    private JsonTrace() {}

    static void read(InputStream in, TraceRows rows) throws IOException {
        try (JsonParser parser = JSON.createParser(ObjectReadContext.empty(), in)) {
            try {
                readRows(parser, rows);
            } catch (JacksonIOException e) {
                throw e.getCause();
            } catch (StreamConstraintsException e) {
                throw new IllegalArgumentException(
                        line(parser) + " is over a limit: "
                                + e.getOriginalMessage().replaceFirst(", from `.*`", ""),
                        e);
            } catch (JacksonException e) {
                throw new IllegalArgumentException(line(parser) + " is not valid JSON: " + e.getOriginalMessage(), e);
            }
        }
    }

    private static void readRows(JsonParser parser, TraceRows rows) {
        boolean array = parser.nextToken() == JsonToken.START_ARRAY;
        if (array) {
            parser.nextToken();
        }
        while (parser.hasCurrentToken() && !parser.hasToken(JsonToken.END_ARRAY)) {
            readRow(parser, rows);
            if (!rows.wantsMore()) {
                return;
            }
            parser.nextToken();
        }
        if (array && parser.nextToken() != null) {
            throw new IllegalArgumentException(line(parser) + " follows the end of the JSON array");
        }
    }

    private static String line(JsonParser parser) {
        return "line " + parser.currentLocation().getLineNr();
    }

    private static void readRow(JsonParser parser, TraceRows rows) {
        int line = parser.currentTokenLocation().getLineNr();
        if (!parser.hasToken(JsonToken.START_OBJECT)) {
            throw new IllegalArgumentException(
                    "line " + line + " is not a JSON object; each request is one, such as {\"" + FIELD + "\": 4096}");
        }
        int tokens = -1;
        long[] ids = null;
        for (String name = parser.nextName(); name != null; name = parser.nextName()) {
            JsonToken value = parser.nextToken();
            if (rows.wantsHashIds && name.equalsIgnoreCase(IDS)) {
                if (ids != null) {
                    throw new IllegalArgumentException("line " + line + " has " + IDS + " twice");
                }
                ids = hashIds(parser, line);
                continue;
            }
            if (!name.equalsIgnoreCase(FIELD)) {
                parser.skipChildren();
                continue;
            }
            if (tokens >= 0) {
                throw new IllegalArgumentException("line " + line + " has " + FIELD + " twice");
            }
            double number = value.isNumeric() ? parser.getDoubleValue() : Double.NaN;
            if (!TraceRows.isTokenCount(number)) {
                String shown = TraceRows.shorten(parser.getString());
                throw TraceRows.notATokenCount(
                        line, FIELD, value == JsonToken.VALUE_STRING ? "\"" + shown + "\" in quotes" : shown, "");
            }
            tokens = (int) number;
        }
        if (tokens < 0 || (rows.wantsHashIds && ids == null)) {
            throw new IllegalArgumentException("line " + line + " has no " + (tokens < 0 ? FIELD : IDS));
        }
        if (ids == null) {
            rows.add(tokens);
        } else {
            rows.add(tokens, ids);
        }
    }

    /** Ids may be signed or unsigned 64-bit hashes. */
    private static long[] hashIds(JsonParser parser, int line) {
        LongStream.Builder ids = LongStream.builder();
        boolean list = parser.hasToken(JsonToken.START_ARRAY);
        for (int count = 0;
                list
                        && count < MAX_IDS
                        && parser.nextToken() == JsonToken.VALUE_NUMBER_INT
                        && parser.getBigIntegerValue().bitLength() <= Long.SIZE;
                count++) {
            ids.add(parser.getBigIntegerValue().longValue());
        }
        if (!parser.hasToken(JsonToken.END_ARRAY)) {
            throw new IllegalArgumentException("line " + line + " needs " + IDS + " to be a list of fewer than "
                    + MAX_IDS + " whole numbers of up to 64 bits");
        }
        return ids.build().toArray();
    }
}
