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

/** A worker's root object. It plays the inference engine: whatever must happen inside the process that owns the blocks. */
public interface Engine {
    /**
     * Starts a bridge on the worker's path and device.
     *
     * @param port 0 picks one
     * @param options names and values of the core's options, in turn; the worker's own options override them
     */
    Node start(int port, Duration grace, Duration drainTimeout, List<String> options) throws IOException;

    /** The worker's device, as it describes itself. */
    String device();

    boolean simulated();

    long pid();

    /** Makes every bridge's containment hook end the process with this status, as an engine's would. */
    void haltOnContainment(int status);

    Options options();

    Ticket decode(String ticket);

    Latch latch();

    /** Writes contents that differ for each seed, plane and position in {@code blocks}. */
    void fill(Pool pool, int[] blocks, int seed);

    /** How many slices, of one block in one plane, hold exactly what {@link #fill} writes for this seed. */
    int matching(Pool pool, int[] blocks, int seed);

    /** As {@link #matching}, for {@code length} bytes at {@code offset} that came from {@code sourceOffset}. */
    int matchingRange(Pool pool, int[] blocks, int seed, long offset, long sourceOffset, long length);

    /** Closes a lease. The moment that it is released, takes its blocks, compares them with one seed and fills another. */
    Reuse reuse(Lease lease, int expectedSeed, int markerSeed);

    Watch watch(Operation operation);

    /** Compares the blocks with the seed at the moment that the grant's notes arrive. */
    Notes notes(Grant grant, Pool pool, int[] blocks, int seed);

    /** Has a new thread call {@link Operation#await}. */
    Waiter await(Operation operation, boolean virtualThread);

    /** Hangs callbacks on every stage of an operation: some throw, and some block until the latch opens. */
    void addRudeCallbacks(Operation operation, Latch latch);

    /** Opens the valve, spins until one more slice has arrived, and cancels while the path runs at full speed. */
    void cancelOnArrival(Operation operation, Valve valve, Pool pool, int[] blocks, int seed);

    /** Makes the calls that follow from virtual threads, from interrupted threads, or both. */
    void callFrom(boolean virtualThreads, boolean interrupted);

    /** Grants each block of a pool on its own, and returns the tickets. */
    List<String> grantEach(Node node, Pool pool, boolean writable);

    /** Cancels what is left of the grants of {@link #grantEach}. */
    void cancelGrants();

    /** Opens a valve, so that the real path has the rest of the copy, and cancels. Returns the worker's time then. */
    long openAndCancel(Valve valve, Operation operation);

    /** Uses each ticket with the block at its position, cancels every n-th, and returns how many succeeded. */
    int useEach(Node node, Pool pool, List<String> tickets, int cancelEvery);

    /** What the process holds now, by name. Heap is counted only after a collection. */
    List<String> census(boolean collect);

    /** The heap bytes that all threads have allocated so far. */
    long allocatedBytes();

    /** Has compiled code dereference null, which kills a JVM whose signal handlers were taken. */
    boolean survivesNullPointer();

    /** Drops every object that was handed out, but this one and those given. */
    void forgetAllBut(List<Object> kept);

    /** A bridge, with what the suite has attached to it. */
    interface Node {
        Bridge bridge();

        /** Allocates a pool on the worker's device. */
        Pool allocate(int planes, long blockBytes, int blocks);

        /** Adopts the memory of another bridge's pool, through which it stays in sight after this one has let go. */
        Pool adopt(Pool other);

        Valve valve();

        /** How often the containment hook was called. */
        int containments();
    }

    /** A gate that the suite opens. */
    interface Latch {
        /** The view, held back until this opens. */
        View guard(View view);

        void open();

        void fail();
    }

    /** What an operation's stages have said so far. */
    interface Watch {
        Optional<Outcome> verdict();

        Optional<Outcome> settled();

        Optional<Outcome> quarantined();
    }

    /** Blocks that an allocator under pressure takes as soon as they are released. */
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
