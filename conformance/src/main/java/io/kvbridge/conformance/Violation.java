package io.kvbridge.conformance;

import java.util.Locale;
import java.util.function.Supplier;

/** The kinds of broken promise. A failure's text begins with its kind. */
enum Violation {
    LATE_WRITE,
    FALSE_SUCCESS,
    EARLY_RELEASE,
    CHANGED_VERDICT,
    WRONG_OUTCOME,
    NOT_REFUSED,
    NEEDLESS_QUARANTINE,
    LEAK,
    HANG;

    AssertionError of(String what) {
        return new AssertionError(this + ": " + what);
    }

    void unless(boolean held, String what) {
        if (!held) {
            throw of(what);
        }
    }

    void unless(boolean held, Supplier<String> what) {
        if (!held) {
            throw of(what.get());
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
