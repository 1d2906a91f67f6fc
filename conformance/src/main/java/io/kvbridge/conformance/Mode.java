package io.kvbridge.conformance;

import java.util.Locale;

/** Whether the ticket's holder reads from the owner, or pushes to it. */
enum Mode {
    READ(Role.SOURCE),
    PUSH(Role.DESTINATION);

    final Role owner;

    Mode(Role owner) {
        this.owner = owner;
    }

    Role holder() {
        return owner.other();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
