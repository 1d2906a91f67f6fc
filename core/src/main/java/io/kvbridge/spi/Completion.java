package io.kvbridge.spi;

/**
 * Hears how work on memory ends. Any thread may call it, even before the call that started the work has returned.
 * The core's completions never throw and need no heap. They may call straight back into the device or puller, so hold no
 * lock that such a call could wait for.
 */
public interface Completion {
    /** The work has failed, or was cut short. This is no proof: it may still touch memory. */
    void failed(String cause);

    /**
     * The proof that the work will never touch memory again. Without {@link #failed} before it, every byte arrived.
     */
    void stopped();
}
