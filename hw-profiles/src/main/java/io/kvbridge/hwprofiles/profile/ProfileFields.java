package io.kvbridge.hwprofiles.profile;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** One JSON object of a profile. Every complaint names the file and the field. */
final class ProfileFields {
    private final JsonNode node;
    private final String file;
    private final String prefix;

    ProfileFields(JsonNode node, String file, String prefix) {
        this.node = node;
        this.file = file;
        this.prefix = prefix;
    }

    ProfileFields only(String... known) {
        for (String name : names()) {
            if (!List.of(known).contains(name)) {
                throw bad(name, "is an unknown field; the fields here are " + String.join(", ", known));
            }
        }
        return this;
    }

    Collection<String> names() {
        return node.propertyNames();
    }

    boolean has(String name) {
        return node.has(name);
    }

    String text(String name) {
        JsonNode value = required(name);
        if (!value.isString() || value.asString().isBlank()) {
            throw wrong(name, "a string that is not empty");
        }
        return value.asString().strip();
    }

    String text(String name, String absent) {
        return has(name) ? text(name) : absent;
    }

    boolean flag(String name) {
        if (has(name) && !node.get(name).isBoolean()) {
            throw wrong(name, "true or false");
        }
        return node.path(name).asBoolean(false);
    }

    int whole(String name, int least, int most) {
        JsonNode value = required(name);
        if (!value.isNumber() || !value.canConvertToInt() || value.intValue() < least || value.intValue() > most) {
            throw wrong(name, "a whole number from " + least + " to " + most);
        }
        return value.intValue();
    }

    int whole(String name, int least, int most, int absent) {
        return has(name) ? whole(name, least, most) : absent;
    }

    double ratio(String name) {
        JsonNode value = required(name);
        if (!value.isNumber() || value.doubleValue() <= 0 || value.doubleValue() > 1000) {
            throw wrong(name, "a ratio above 0 and at most 1000");
        }
        return value.doubleValue();
    }

    /** A list of strings, or a single string. It is empty if the field is absent. */
    List<String> texts(String name) {
        if (node.path(name).isString()) {
            return List.of(text(name));
        }
        List<String> texts = new ArrayList<>();
        for (JsonNode item : items(name, "a list of strings")) {
            if (!item.isString() || item.asString().isBlank()) {
                throw wrong(name, "a list of strings that are not empty");
            }
            texts.add(item.asString().strip());
        }
        return texts;
    }

    /** It has no fields if it is absent. */
    ProfileFields object(String name) {
        if (has(name) && !node.get(name).isObject()) {
            throw wrong(name, "an object");
        }
        return new ProfileFields(node.path(name), file, prefix + name + ".");
    }

    List<ProfileFields> objects(String name) {
        List<ProfileFields> objects = new ArrayList<>();
        for (JsonNode item : items(name, "a list of objects")) {
            if (!item.isObject()) {
                throw wrong(name, "a list of objects");
            }
            objects.add(new ProfileFields(item, file, prefix + name + "[" + objects.size() + "]."));
        }
        return objects;
    }

    BadInputException bad(String name, String complaint) {
        return new BadInputException(file + ": " + prefix + name + " " + complaint);
    }

    BadInputException wrong(String name, String wanted) {
        String value = node.path(name).toString();
        return bad(
                name, "must be " + wanted + ", not " + (value.length() > 80 ? value.substring(0, 80) + "..." : value));
    }

    private JsonNode items(String name, String wanted) {
        if (has(name) && !node.get(name).isArray()) {
            throw wrong(name, wanted);
        }
        return node.path(name);
    }

    private JsonNode required(String name) {
        if (!has(name)) {
            throw bad(name, "is missing");
        }
        return node.get(name);
    }
}
