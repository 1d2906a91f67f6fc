package io.kvbridge.internal.value;

import java.util.List;

/** The transports or paths that a caller allows; all of them if none is named. */
public record PathFilter(List<String> names) {
    public static final PathFilter ANY = new PathFilter(List.of());

    public static PathFilter of(String... names) {
        if (names.length == 0) {
            throw new IllegalArgumentException("name at least one transport or path, such as tcp");
        }
        return new PathFilter(List.of(names));
    }

    public boolean allows(String path) {
        for (String name : names) {
            if (path.startsWith(name) && (path.length() == name.length() || path.charAt(name.length()) == '/')) {
                return true;
            }
        }
        return names.isEmpty();
    }

    @Override
    public String toString() {
        return names.isEmpty() ? "any path" : Result.printable(String.join(" or ", names));
    }
}
