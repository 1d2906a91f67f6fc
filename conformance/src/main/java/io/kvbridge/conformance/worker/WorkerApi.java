package io.kvbridge.conformance.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.Ticket;
import io.kvbridge.View;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The calls that the suite makes in a worker process: whatever must happen in the process that owns the blocks. */
public interface WorkerApi {
    /**
     * Starts a bridge on the worker's path and device.
     *
     * @param port 0 picks one
     * @param options names and values of the core's options, in turn; the worker's own options override them
     */
    BridgeHandle start(int port, Duration grace, Duration drainTimeout, List<String> options) throws IOException;

    /** As the other {@code start}, which gives a bridge with a working {@link Valve} and no {@link Injector}. */
    BridgeHandle start(
            int port, Duration grace, Duration drainTimeout, List<String> options, boolean valved, boolean injectable)
            throws IOException;

    Shortages shortages();

    /** The kind, index and name of the worker's device. */
    String device();

    boolean simulated();

    long pid();

    /** Makes every bridge's {@code onQuarantine} hook end the process with this status, as an engine's would. */
    void haltOnQuarantine(int status);

    Options options();

    Ticket decode(String ticket);

    Latch latch();

    /** Writes contents that differ for each seed, plane and position in {@code blocks}. */
    void fill(Pool pool, int[] blocks, int seed);

    /** How many slices, of one block in one plane, hold exactly what {@link #fill} writes for this seed. */
    int matching(Pool pool, int[] blocks, int seed);

    /** As {@link #matching}, for {@code length} bytes at {@code offset} that came from {@code sourceOffset}. */
    int matchingRange(Pool pool, int[] blocks, int seed, long offset, long sourceOffset, long length);

    /** Closes a lease. As soon as it is released, claims its blocks, compares them with one seed and writes another. */
    Reuse reuse(Lease lease, int expectedSeed, int markerSeed);

    Watch watch(Operation operation);

    /** Compares the blocks with the seed at the moment that the grant's notes arrive. */
    Notes notes(Grant grant, Pool pool, int[] blocks, int seed);

    /** Has a new thread call {@link Operation#await}. */
    Waiter await(Operation operation, boolean virtualThread);

    /** Awaits an operation, and says whether its stages agree: it has a verdict, and has settled or is quarantined. */
    boolean waitEnded(Operation operation);

    /** Adds callbacks to every stage of an operation: some throw, and some block until the latch opens. */
    void addMisbehavingCallbacks(Operation operation, Latch latch);

    /** Opens the valve, spins until one more slice has arrived, and cancels while the path runs at full speed. */
    void cancelOnArrival(Operation operation, Valve valve, Pool pool, int[] blocks, int seed);

    /** Makes the calls that follow from virtual threads, from interrupted threads, or both. */
    void callFrom(boolean virtualThreads, boolean interrupted);

    /** Grants each block of a pool on its own, and returns the tickets. */
    List<String> grantEach(BridgeHandle handle, Pool pool, boolean writable);

    /** Cancels what is left of the grants of {@link #grantEach}. */
    void cancelGrants();

    /** Opens a valve, so that the real path has the rest of the copy, and cancels. Returns the worker's time then. */
    long openAndCancel(Valve valve, Operation operation);

    /** Uses each ticket with the block at its position, cancels every n-th, and returns how many succeeded. */
    int useEach(BridgeHandle handle, Pool pool, List<String> tickets, int cancelEvery);

    /** What the process holds now, by name. Heap is counted only after a collection. */
    List<String> resourceCounts(boolean collect);

    /** The heap bytes that all threads have allocated so far. */
    long allocatedBytes();

    /** Dereferences null in compiled code. That kills the JVM if a native library has replaced its signal handlers. */
    boolean survivesNullPointer();

    /** Drops every object that was handed out, but this one and those given. */
    void forgetAllBut(List<Object> kept);

    /** A bridge, with what the suite has attached to it. */
    interface BridgeHandle {
        Bridge bridge();

        /** Allocates a pool on the worker's device. */
        Pool allocate(int planes, long blockBytes, int blocks);

        /**
         * Adopts the memory of another bridge's pool, so that the suite can still read it after this pool has retired.
         */
        Pool adopt(Pool other);

        Valve valve();

        /** How often the {@code onQuarantine} hook has run. */
        int hookCalls();

        Injector injector();

        /** Whether the bridge refuses a new operation with {@code IllegalStateException}. */
        boolean stopped();

        /** Allocates pools for this side of the traffic, whose operations get this deadline. */
        Traffic startTraffic(boolean source, Duration deadline, long seed);
    }

    /** A gate that the suite opens. */
    interface Latch {
        /** The view, held back until this opens. */
        View guard(View view);

        void open();

        void fail();
    }

    /** Which of an operation's stages have completed, and with what. */
    interface Watch {
        Optional<Outcome> verdict();

        Optional<Outcome> settled();

        Optional<Outcome> quarantined();
    }

    /** Blocks that are claimed and overwritten with a marker as soon as they are released, as a busy engine would. */
    interface Reuse {
        /** Whether they were released and now hold the marker. It throws what taking them threw. */
        boolean done();

        /** How many slices held the expected seed when they were released. */
        int matchedAtRelease();

        /** When they were released, on the worker's clock. */
        long releasedNanos();
    }

    interface Notes {
        Optional<List<String>> texts();

        int matchedOnArrival();
    }

    interface Waiter {
        void interrupt();

        boolean done();

        /** What {@code await} returned; or it throws what that threw. */
        Outcome outcome();

        boolean stayedInterrupted();
    }
}
