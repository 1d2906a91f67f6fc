package io.kvbridge.embed;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A JSON object from the host. Its errors name fields but never quote values, since one may be a secret. */
final class Fields {
    private final Map<?, ?> values;
    private final String what;
    private final Set<String> asked = new HashSet<>();

    Fields(Object json, String what) {
        if (!(json instanceof Map<?, ?> map)) {
            throw new IllegalArgumentException(what + " must be a JSON object");
        }
        this.values = map;
        this.what = what;
    }

    boolean has(String name) {
        asked.add(name);
        return values.containsKey(name);
    }

    String text(String name) {
        return as(require(name), String.class, name, "a string");
    }

    long whole(String name) {
        return as(require(name), Long.class, name, "a whole number");
    }

    int integer(String name) {
        return Arguments.toInt(whole(name), name + " in " + what);
    }

    /** False if absent. */
    boolean flag(String name) {
        return has(name) && as(require(name), Boolean.class, name, "true or false");
    }

    String[] texts(String name) {
        List<?> items = list(name);
        String[] texts = new String[items.size()];
        for (int index = 0; index < texts.length; index++) {
            texts[index] = as(items.get(index), String.class, name, "a list of strings");
        }
        return texts;
    }

    int[] integers(String name) {
        return list(name).stream()
                .mapToInt(item -> Arguments.toInt(as(item, Long.class, name, "a list of whole numbers"), name))
                .toArray();
    }

    Map<String, String> textsByName(String name) {
        Fields object = object(name);
        Map<String, String> texts = new LinkedHashMap<>();
        for (Object key : object.values.keySet()) {
            texts.put((String) key, object.text((String) key));
        }
        return texts;
    }

    Fields object(String name) {
        return new Fields(require(name), name + " in " + what);
    }

    List<Fields> objects(String name) {
        List<Fields> objects = new ArrayList<>();
        for (Object item : list(name)) {
            objects.add(new Fields(item, name + "[" + objects.size() + "] in " + what));
        }
        return objects;
    }

    /** A misspelt field must not pass for a default. */
    void refuseOthers() {
        for (Object name : values.keySet()) {
            if (!asked.contains(name)) {
                throw new IllegalArgumentException("'" + name + "' is not a field of " + what);
            }
        }
    }

    private List<?> list(String name) {
        return as(require(name), List.class, name, "a list");
    }

    private Object require(String name) {
        asked.add(name);
        Object value = values.get(name);
        if (value == null) {
            throw new IllegalArgumentException(name + " is missing from " + what);
        }
        return value;
    }

    private <T> T as(@Nullable Object value, Class<T> type, String name, String expected) {
        if (value == null || !type.isInstance(value)) {
            throw new IllegalArgumentException(name + " in " + what + " must be " + expected);
        }
        return type.cast(value);
    }
}
