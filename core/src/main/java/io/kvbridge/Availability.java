package io.kvbridge;

import io.kvbridge.internal.bridge.Survey;
import io.kvbridge.internal.value.SettingsImpl;
import java.util.List;

/** Whether a path or a kind of GPU can be used on this machine, as it was when asked. Immutable. */
public interface Availability {
    /**
     * Tries every installed path that these settings allow, with their options. It blocks while each starts and stops.
     * A transport may have several paths.
     */
    static List<Availability> ofPaths(Settings settings) {
        return Survey.paths((SettingsImpl) settings);
    }

    /** Tries every installed kind of GPU. It blocks while the drivers load. */
    static List<Availability> ofGpus() {
        return Survey.gpus();
    }

    /** A path ({@code tcp}, {@code local/ring}) or a kind of GPU ({@code cuda}). */
    String name();

    /** True if it works on this machine. A path is also probed with each peer before it is used. */
    boolean available();

    /** What was found and chosen; or else why it cannot be used, and the fix. */
    String reason();

    /** True if the library behind it is a test double. */
    boolean simulated();
}
