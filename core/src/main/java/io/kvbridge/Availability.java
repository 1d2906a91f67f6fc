package io.kvbridge;

import java.util.List;

/** Whether a path or a kind of GPU can be used on this machine. */
public interface Availability {
    /** Tries every installed path with these settings' options. A transport may have several paths. */
    static List<Availability> ofPaths(Settings settings) {
        throw new UnsupportedOperationException();
    }

    /** Tries every installed kind of GPU. */
    static List<Availability> ofGpus() {
        throw new UnsupportedOperationException();
    }

    /** A path ({@code tcp}, {@code local/ring}) or a kind of GPU ({@code cuda}). */
    String name();

    boolean available();

    /** What was found and chosen; or else why it cannot be used, and the fix. */
    String reason();

    /** True if the library behind it is a test double. */
    boolean simulated();
}
