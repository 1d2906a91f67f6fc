package io.kvbridge.kv;

import java.io.StringWriter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/** Turns a config's JSON into maps and lists, and back. Its limits keep any file within about 100 MiB of heap. */
final class ConfigJson {
    static final int MAX_BYTES = 16 << 20;
    static final int MAX_VALUES = 250_000;

    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxStringLength(1_000_000).build())
            // Python writes Infinity and NaN bare, and published configs have them.
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();

    /** These objects can list every weight of a model. Only their fields about the cache are kept. */
    private static final Set<String> QUANTIZATION = Set.of("quantization_config", "quantization", "quantized_layers");

    /** JSON's {@code null}. It differs from an absent field, because it overrides a model family's default. */
    enum Null {
        VALUE;

        @Override
        public String toString() {
            return "null";
        }
    }

    private final JsonParser parser;
    private final String what;
    private int values;

    private ConfigJson(JsonParser parser, String what) {
        this.parser = parser;
        this.what = what;
    }

    /** @param what names the text in error messages */
    static Map<String, Object> parse(byte[] json, String what) {
        if (json.length > MAX_BYTES) {
            throw new IllegalArgumentException(what + " is over the limit of 16 MiB; is it the model's config.json?");
        }
        try (JsonParser parser = JSON.createParser(ObjectReadContext.empty(), json)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException(
                        what + " is not a JSON object" + (parser.hasCurrentToken() ? "" : ": the file is empty"));
            }
            Map<String, Object> object = new ConfigJson(parser, what).readObject(false);
            if (parser.nextToken() != null) {
                throw new IllegalArgumentException(what + " goes on after its JSON object: more follows at line "
                        + parser.currentLocation().getLineNr() + "; is it the model's config.json?");
            }
            return object;
        } catch (StreamConstraintsException e) {
            throw new IllegalArgumentException(
                    what + " is over a limit: " + e.getOriginalMessage().replaceFirst(", from `.*`", ""), e);
        } catch (JacksonException e) {
            String where = e.getLocation() == null || e.getLocation().getLineNr() < 1
                    ? ""
                    : " at line " + e.getLocation().getLineNr();
            throw new IllegalArgumentException(
                    what + " is not valid JSON" + where + ": "
                            + e.getOriginalMessage().replaceAll("\\p{Cntrl}", " "),
                    e);
        }
    }

    private Map<String, Object> readObject(boolean cacheFieldsOnly) {
        Map<String, Object> object = new LinkedHashMap<>();
        while (parser.nextToken() != JsonToken.END_OBJECT) {
            String name = parser.currentName();
            parser.nextToken();
            boolean quantization = QUANTIZATION.contains(name);
            if (cacheFieldsOnly && !quantization && !name.startsWith("kv_") && !name.endsWith("_kv")) {
                parser.skipChildren();
                continue;
            }
            Object value = quantization && parser.isExpectedStartObjectToken() ? readObject(true) : readValue();
            count();
            Object earlier = object.put(name, value);
            if (earlier != null && !earlier.equals(value)) {
                throw new IllegalArgumentException(what + " gives " + ConfigFields.show(name)
                        + " twice with different values, the second time at line "
                        + parser.currentLocation().getLineNr() + "; remove one");
            }
        }
        return object;
    }

    private Object readValue() {
        return switch (parser.currentToken()) {
            case START_OBJECT -> readObject(false);
            case START_ARRAY -> {
                List<Object> items = new ArrayList<>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    count();
                    items.add(readValue());
                }
                yield items;
            }
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getNumberValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            case VALUE_NULL -> Null.VALUE;
            default -> parser.getString();
        };
    }

    private void count() {
        if (++values > MAX_VALUES) {
            throw new IllegalArgumentException(
                    what + " has more than the limit of " + MAX_VALUES + " values; is it the model's config.json?");
        }
    }

    static String write(Map<String, Object> object) {
        StringWriter text = new StringWriter();
        try (JsonGenerator generator = JSON.createGenerator(ObjectWriteContext.empty(), text)) {
            write(object, generator);
        }
        return text.toString();
    }

    private static void write(Object value, JsonGenerator generator) {
        switch (value) {
            case Map<?, ?> object -> {
                generator.writeStartObject();
                object.forEach((name, field) -> write(field, generator.writeName(String.valueOf(name))));
                generator.writeEndObject();
            }
            case List<?> items -> {
                generator.writeStartArray();
                items.forEach(item -> write(item, generator));
                generator.writeEndArray();
            }
            case String text -> generator.writeString(text);
            default -> generator.writeRawValue(value.toString());
        }
    }
}
