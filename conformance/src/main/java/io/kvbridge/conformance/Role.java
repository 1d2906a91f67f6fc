package io.kvbridge.conformance;

import java.util.Locale;

/** Whether a side sends the bytes or receives them. */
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
