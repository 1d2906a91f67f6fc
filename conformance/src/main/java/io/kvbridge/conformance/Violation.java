package io.kvbridge.conformance;

import java.util.Locale;

/** The kinds of broken promise. A failure's text begins with its kind. */
enum Violation {
    LATE_WRITE,
    FALSE_SUCCESS,
    EARLY_RELEASE,
    CHANGED_VERDICT,
    WRONG_OUTCOME,
    NOT_REFUSED,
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

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
