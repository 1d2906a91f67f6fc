package io.kvbridge.conformance;

/** The way to one worker process, here or on another node. Trouble with it is an {@link UncheckedIOException}. */
interface Link {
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
