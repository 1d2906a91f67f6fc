package io.kvbridge.conformance.worker;

/**
 * Holds a copy at an exact byte, so that no case depends on timing to hit it in mid-flight. It sits between the core
 * and the real transport, at the destination. The bytes behind it stay on their way: in the pipe, or as a read that
 * the core has handed over and that reaches the real puller when the valve opens.
 */
public interface Valve {
    /**
     * Lets this many more bytes arrive, and holds the rest. A puller's read that ends exactly there is not reported as
     * complete.
     */
    void shutAfter(long bytes);

    /** Whether every byte that it was to let through has passed. */
    boolean holding();

    void open();

    /** Makes held reads ignore a cancel until the valve opens: a drain that stalls until it is forced. */
    void ignoreCancel();

    /**
     * Makes a drain that never ends: a puller's held reads ignore force too, and a pipe's next read into the blocks does
     * not return. They go on writing once the valve opens.
     */
    void ignoreForce();

    /** Whether {@link #ignoreForce} has caught a read. */
    boolean stuck();

    /** Opens, and breaks the pipe or fails the read that it was holding. */
    void breakPath();

    /** Whether the path is a puller. It is known once the path has carried a copy. */
    boolean pulls();

    /** Whether the source's end of the path can stop a reader. */
    boolean stopsReaders();
}
