package io.kvbridge.kv;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.io.JsonStringEncoder;

/**
 * One object of a {@code config.json}. A null counts as absent, and every error names its field.
 *
 * <p>It remembers which fields were used, so that {@link ConfigWarnings} can report the rest. Asking whether a field is
 * there ({@link #has}, {@link #spelling}) does not use it.
 */
final class ConfigFields {
    private static final int SHOWN_CHARS = 60;

    private final String prefix;
    private final Map<?, ?> fields;
    private final Set<String> used;
    private final Map<String, ConfigFields> openedObjects;
    private final @Nullable ConfigFields fallback;

    ConfigFields(String prefix, Map<?, ?> fields) {
        this.prefix = prefix;
        this.fields = fields;
        used = new HashSet<>();
        openedObjects = new LinkedHashMap<>();
        fallback = null;
    }

    private ConfigFields(ConfigFields own, ConfigFields fallback) {
        prefix = own.prefix;
        fields = own.fields;
        used = own.used;
        openedObjects = own.openedObjects;
        this.fallback = fallback;
    }

    /** This object, with every field that it leaves out taken from the other. */
    ConfigFields orElse(ConfigFields other) {
        return new ConfigFields(this, other);
    }

    /** A value from the file, short and on one line. */
    static String show(@Nullable Object value) {
        String shown = shorten(String.valueOf(value));
        return value instanceof String ? "\"" + shown + "\"" : shown;
    }

    private static String shorten(String text) {
        StringBuilder shown = new StringBuilder();
        JsonStringEncoder.getInstance()
                .quoteAsString(text.length() > SHOWN_CHARS ? text.substring(0, SHOWN_CHARS) + "..." : text, shown);
        return shown.toString();
    }

    /** The first of a field's names that the file uses; else the first that has a default; else the first. */
    String spelling(String... names) {
        return Arrays.stream(names)
                .filter(name -> fields.containsKey(name) && has(name))
                .findFirst()
                .orElseGet(
                        () -> fallback != null && has(fallback.spelling(names)) ? fallback.spelling(names) : names[0]);
    }

    String path(String name) {
        return owner(name).prefix + shorten(name);
    }

    boolean has(String name) {
        return peek(name) != null;
    }

    boolean hasList(String name) {
        return peek(name) instanceof List;
    }

    boolean hasText(String name) {
        return peek(name) instanceof String;
    }

    /** The names of this object's own fields. */
    List<String> names() {
        return fields.keySet().stream().map(String::valueOf).toList();
    }

    /** Whether the field is there, and is not false, zero or empty. */
    boolean isOn(String name) {
        return isOn(use(name));
    }

    private static boolean isOn(@Nullable Object value) {
        return switch (value) {
            case null -> false;
            case ConfigJson.Null _ -> false;
            case Boolean flag -> flag;
            case Number number -> number.doubleValue() != 0;
            case List<?> items -> !items.isEmpty();
            case Map<?, ?> object -> !object.isEmpty();
            default -> true;
        };
    }

    /** Marks fields as understood, where they are known to change nothing. */
    void ignore(String... names) {
        Arrays.stream(names).forEach(this::use);
    }

    /** Marks a field as understood if it only repeats a number that is known from another field. */
    void ignoreIfEqual(int known, String... names) {
        for (String name : names) {
            if (peek(name) instanceof Number number && number.doubleValue() == known) {
                use(name);
            }
        }
    }

    Optional<ConfigFields> object(String name) {
        return typed(name, Map.class, "an object").map(object -> owner(name).open(path(name), object));
    }

    /** A list of objects; empty if the field is absent. */
    List<ConfigFields> objects(String name) {
        List<?> items = typed(name, List.class, "a list").orElse(List.of());
        List<ConfigFields> objects = new ArrayList<>();
        for (Object item : items) {
            if (!(item instanceof Map<?, ?> object)) {
                throw refuse(name, "but must be a list of objects");
            }
            objects.add(owner(name).open(path(name) + "[" + objects.size() + "]", object));
        }
        return objects;
    }

    private ConfigFields open(String path, Map<?, ?> object) {
        return openedObjects.computeIfAbsent(path, _ -> new ConfigFields(path + ".", object));
    }

    Optional<String> text(String name) {
        return typed(name, String.class, "a string");
    }

    Optional<Boolean> flag(String name) {
        return typed(name, Boolean.class, "true or false");
    }

    /** A list of names, or a string that has a letter for each. */
    List<String> texts(String name) {
        Object value = use(name);
        if (value instanceof String letters) {
            if (letters.length() > LayerPattern.MAX_LAYERS) {
                throw refuse(name, "but a model may have at most " + LayerPattern.MAX_LAYERS + " layers");
            }
            return List.of(letters.split(""));
        }
        List<?> items = typed(name, List.class, "a list").orElseThrow(() -> missing(name));
        return items.stream().map(String::valueOf).toList();
    }

    /** A list of whole numbers from 0 to {@code max}, in which a null counts as 0; empty if the field is absent. */
    List<Integer> integers(String name, int max) {
        List<?> items = typed(name, List.class, "a list").orElse(List.of());
        return items.stream()
                .map(item -> item == ConfigJson.Null.VALUE
                        ? 0
                        : whole(item, 0, max)
                                .orElseThrow(() -> refuse(name, "but must list whole numbers from 0 to " + max)))
                .toList();
    }

    /** Checks that a list from this field has an entry for each layer, and drops those of any draft layers. */
    <T> List<T> perLayer(String name, List<T> entries, int layers) {
        int draftLayers =
                integer("num_nextn_predict_layers", 0, LayerPattern.MAX_LAYERS).orElse(0);
        if (entries.size() != layers && entries.size() != layers + draftLayers) {
            throw new IllegalArgumentException(
                    path(name) + " names " + entries.size() + " layers, but the model has " + layers);
        }
        return entries.subList(0, layers);
    }

    /** A 0 or a 1 for each layer. */
    List<Boolean> layerFlags(String name, int layers) {
        return perLayer(name, integers(name, 1), layers).stream()
                .map(flag -> flag == 1)
                .toList();
    }

    /** For each layer, whether the field lists its number. The field calls the model's first layer {@code first}. */
    List<Boolean> listedLayers(String name, int first, int layers) {
        Set<Integer> listed = Set.copyOf(integers(name, layers - 1 + first));
        return IntStream.range(first, first + layers).mapToObj(listed::contains).toList();
    }

    Optional<ValueType> type(String... names) {
        String name = spelling(names);
        return text(name)
                .filter(spelling -> !spelling.equalsIgnoreCase("auto"))
                .map(spelling -> ValueType.parse(spelling, path(name)));
    }

    OptionalInt integer(String name, int min, int max) {
        Object value = use(name);
        if (value == null) {
            return OptionalInt.empty();
        }
        return OptionalInt.of(whole(value, min, max)
                .orElseThrow(() -> refuse(name, "but must be a whole number from " + min + " to " + max)));
    }

    private static OptionalInt whole(Object value, int min, int max) {
        return value instanceof Number number
                        && number.doubleValue() == number.intValue()
                        && number.intValue() >= min
                        && number.intValue() <= max
                ? OptionalInt.of(number.intValue())
                : OptionalInt.empty();
    }

    /** A positive number that the config may give, under one of these names. */
    OptionalInt optionalDimension(int max, String... names) {
        OptionalInt value = integer(spelling(names), 1, max);
        value.ifPresent(known -> ignoreIfEqual(known, names));
        return value;
    }

    /** A positive number that the config must give, under one of these names. */
    int dimension(int max, String... names) {
        return optionalDimension(max, names).orElseThrow(() -> missing(names[0]));
    }

    private IllegalArgumentException missing(String name) {
        return new IllegalArgumentException(path(name) + " is missing");
    }

    /** For instance {@code text_config.head_dim is 128}. */
    String describe(String name) {
        return path(name) + " is " + show(peek(name));
    }

    IllegalArgumentException refuse(String name, String why) {
        return new IllegalArgumentException(describe(name) + ", " + why);
    }

    /** Gives each field that is on and was not used, here and in the objects that were opened from here. */
    void forEachUnused(BiConsumer<ConfigFields, String> action) {
        fields.forEach((name, value) -> {
            if (isOn(value) && !used.contains(String.valueOf(name))) {
                action.accept(this, String.valueOf(name));
            }
        });
        openedObjects.values().forEach(object -> object.forEachUnused(action));
    }

    private ConfigFields owner(String name) {
        return fallback != null && !fields.containsKey(name) && fallback.has(name) ? fallback.owner(name) : this;
    }

    private @Nullable Object peek(String name) {
        Object value = owner(name).fields.get(name);
        return value == ConfigJson.Null.VALUE ? null : value;
    }

    private @Nullable Object use(String name) {
        owner(name).used.add(name);
        return peek(name);
    }

    private <T> Optional<T> typed(String name, Class<T> type, String expected) {
        Object value = use(name);
        if (value != null && !type.isInstance(value)) {
            throw refuse(name, "but must be " + expected);
        }
        return Optional.ofNullable(type.cast(value));
    }
}
