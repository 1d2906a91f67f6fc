package io.kvbridge.conformance.worker;

/**
 * A stream of handoffs that two workers keep up by themselves, so that it goes on while one of them is too short of heap
 * to answer the suite. The holder asks the owner for each ticket. Both sides reuse their blocks at once, and check them.
 */
public interface Traffic {
    /** Makes this side the owner, which answers requests for tickets until {@link #finish}. */
    void serve();

    /** Makes this side the holder. After the delay, it uses one ticket after another until {@link #finish}. */
    void drive(String ownerAddress, long delayNanos);

    /** An owner cancels its grants. A holder goes on until a new handoff of each shape has succeeded. */
    void finish();

    /** Whether {@link #finish} is done, and every block is released. */
    boolean idle();

    /** How many handoffs have ended, in any way. */
    int ended();

    /** How many calls threw, and how many handoffs failed that nobody had cancelled. */
    int failures();

    /** The last of the {@link #failures}. */
    String lastFailure();

    /** Checks the markers in released blocks, and returns how often one has been found changed. */
    int lateWrites();

    int falseSuccesses();

    int heldBlocks();

    /** Awaits every operation in flight, and says whether each has a verdict and has settled or been quarantined. */
    boolean waitsEnded();

    /** Ends the thread that makes the handoffs. */
    void close();
}
