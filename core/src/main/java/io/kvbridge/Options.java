package io.kvbridge;

import io.kvbridge.internal.value.OptionsImpl;
import java.time.Duration;

/**
 * The terms of one grant, transfer, copy or request, which ignores those that are not for it. Immutable: each method
 * returns a changed copy.
 */
public interface Options {
    /** A deadline of 30 seconds, no layout tag and any path. */
    static Options defaults() {
        return OptionsImpl.DEFAULTS;
    }

    /** The defaults, with a deadline this long after the operation starts. */
    static Options within(Duration timeout) {
        return defaults().timeout(timeout);
    }

    /**
     * Changes the deadline, which counts from the start of each operation and includes its waits for gates and for the
     * other side. It must be positive, and at most a year.
     */
    Options timeout(Duration timeout);

    /**
     * If the grant and the transfer both have a tag and the two differ, the transfer fails before a byte moves.
     */
    Options layout(String tag);

    /**
     * For a transfer, or a copy on one: fails it with {@link Reason#NO_PATH} unless it can use one of these transports
     * ({@code local}) or paths ({@code local/ring}).
     */
    Options requirePath(String... names);

    /** For a read grant: it succeeds once this many transfers have, and fails with the first that fails. */
    Options readers(int transfers);

    /**
     * For a grant: it outlives its transfers, failed ones too. A read grant then ends only when it is cancelled or
     * expires, and a write grant also when it is full.
     */
    Options reusable();

    /** For a transfer: up to 64 KiB of text that the owner gets in {@link Grant#notes}, after every byte. */
    Options note(String note);
}
