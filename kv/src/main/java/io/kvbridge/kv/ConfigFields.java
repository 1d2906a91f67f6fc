package io.kvbridge.kv;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.io.JsonStringEncoder;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/** One object of a {@code config.json}. A null counts as absent, and every refusal names its field. */
final class ConfigFields {
    // Python writes Infinity and NaN bare, and published configs have them.
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();
    private static final int SHOWN_CHARS = 60;

    private final String prefix;
    private final Map<?, ?> fields;

    private ConfigFields(String prefix, Map<?, ?> fields) {
        this.prefix = prefix;
        this.fields = fields;
    }

    static ConfigFields parse(byte[] json) {
        try (JsonParser parser = JSON.createParser(ObjectReadContext.empty(), json)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException("the config is not a JSON object");
            }
            ConfigFields config = new ConfigFields("", readObject(parser));
            if (parser.nextToken() != null) {
                throw new IllegalArgumentException("the config goes on after its JSON object, at line "
                        + parser.currentLocation().getLineNr());
            }
            return config;
        } catch (JacksonException e) {
            String where =
                    e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr();
            throw new IllegalArgumentException(
                    "the config is not valid JSON" + where + ": "
                            + e.getOriginalMessage().replaceAll("\\p{Cntrl}", " "),
                    e);
        }
    }

    private static Map<String, Object> readObject(JsonParser parser) {
        Map<String, Object> object = new HashMap<>();
        while (parser.nextToken() != JsonToken.END_OBJECT) {
            String name = parser.currentName();
            if (parser.nextToken() != JsonToken.VALUE_NULL) {
                object.put(name, readValue(parser));
            }
        }
        return object;
    }

    private static Object readValue(JsonParser parser) {
        return switch (parser.currentToken()) {
            case START_OBJECT -> readObject(parser);
            case START_ARRAY -> {
                List<Object> items = new ArrayList<>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    items.add(readValue(parser));
                }
                yield items;
            }
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getNumberValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> parser.getString();
        };
    }

    /** A value from the file, short and on one line. */
    static String show(@Nullable Object value) {
        String text = String.valueOf(value);
        StringBuilder shown = new StringBuilder();
        JsonStringEncoder.getInstance()
                .quoteAsString(text.length() > SHOWN_CHARS ? text.substring(0, SHOWN_CHARS) + "..." : text, shown);
        return value instanceof String ? "\"" + shown + "\"" : shown.toString();
    }

    /** The first of a field's names that the config uses, or else the first. */
    String spelling(String... names) {
        return Arrays.stream(names).filter(this::has).findFirst().orElse(names[0]);
    }

    String path(String name) {
        return prefix + name;
    }

    boolean has(String name) {
        return fields.containsKey(name);
    }

    /** Whether the field is there, and is not false, zero or empty. */
    boolean inUse(String name) {
        return switch (fields.get(name)) {
            case null -> false;
            case Boolean flag -> flag;
            case Number number -> number.doubleValue() != 0;
            case List<?> items -> !items.isEmpty();
            case Map<?, ?> object -> !object.isEmpty();
            default -> true;
        };
    }

    Optional<ConfigFields> object(String name) {
        return typed(name, Map.class, "an object").map(object -> new ConfigFields(path(name) + ".", object));
    }

    Optional<String> text(String name) {
        return typed(name, String.class, "a string");
    }

    Optional<Boolean> flag(String name) {
        return typed(name, Boolean.class, "true or false");
    }

    Optional<List<String>> texts(String name) {
        return typed(name, List.class, "a list")
                .map(items -> ((List<?>) items).stream().map(String::valueOf).toList());
    }

    Optional<ValueType> type(String... names) {
        String name = spelling(names);
        return text(name)
                .filter(spelling -> !spelling.equalsIgnoreCase("auto"))
                .map(spelling -> ValueType.parse(spelling, path(name)));
    }

    OptionalInt integer(String name, int min, int max) {
        Object value = fields.get(name);
        if (value == null) {
            return OptionalInt.empty();
        }
        if (value instanceof Number number
                && number.doubleValue() == number.intValue()
                && number.intValue() >= min
                && number.intValue() <= max) {
            return OptionalInt.of(number.intValue());
        }
        throw refuse(name, "but must be a whole number from " + min + " to " + max);
    }

    /** A positive number that the config must give, under one of these names. */
    int dimension(int max, String... names) {
        String name = spelling(names);
        return integer(name, 1, max).orElseThrow(() -> new IllegalArgumentException(path(name) + " is missing"));
    }

    IllegalArgumentException refuse(String name, String why) {
        return new IllegalArgumentException(path(name) + " is " + show(fields.get(name)) + ", " + why);
    }

    private <T> Optional<T> typed(String name, Class<T> type, String expected) {
        Object value = fields.get(name);
        if (value != null && !type.isInstance(value)) {
            throw refuse(name, "but must be " + expected);
        }
        return Optional.ofNullable(type.cast(value));
    }
}
