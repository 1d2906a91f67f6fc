package io.kvbridge.conformance;

/**
 * Carries calls and signals to one worker process, here or on another node. A failure is thrown as {@link
 * java.io.UncheckedIOException}.
 */
interface WorkerChannel {
    /** Sends a line, and waits for the answer. */
    String call(String line);

    void freeze();

    void thaw();

    void kill();

    /** Lets the worker end by itself, and returns its exit status. */
    int exit();

    /** The last lines that the worker printed. */
    String log();
}
