package io.kvbridge.conformance;

import java.util.Locale;

/** Which way a side faces. */
enum Role {
    SOURCE,
    DESTINATION;

    Role other() {
        return this == SOURCE ? DESTINATION : SOURCE;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
