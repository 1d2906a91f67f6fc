package io.kvbridge.sim;

import java.util.function.Supplier;

/**
 * Makes processes run short. A call of the platform or of the SPI throws an {@link OutOfMemoryError}, before or
 * after it has done its work; or the heap stays full for a while.
 */
final class Shortages {
    /** What an injected shortage throws. */
    static final class Injected extends OutOfMemoryError {
        private static final long serialVersionUID = 1;

        Injected(String call) {
            super("injected in " + call);
        }
    }

    /** Longer than a bridge waits for the heap before it stops. */
    private static final long LASTING_NANOS = 11_000 * World.MILLIS;

    private final World world;
    private int left;
    private boolean struck;

    Shortages(World world) {
        this.world = world;
    }

    void begin() {
        left = !world.conditions.calm && world.chance(50) ? world.between(1, 5) : 0;
    }

    void end() {
        left = 0;
    }

    boolean struck() {
        return struck;
    }

    /**
     * Whether a call fails now. Calls that an engine makes itself are spared, since they would only throw at it.
     */
    boolean strikes(int perMille, String call) {
        if (left == 0 || world.insideApiCall() || world.random.nextInt(1000) >= perMille) {
            return false;
        }
        left--;
        struck = true;
        world.say("shortage", call);
        return true;
    }

    /** Throws now and then. A call that a schedule makes often is given a low rate. */
    void maybeThrow(int perMille, String call) {
        if (strikes(perMille, call)) {
            world.reach(Reached.CALL_RAN_SHORT);
            throw new Injected(call);
        }
    }

    /** Runs the work, and may throw before or after it. */
    void around(int perMille, String call, Runnable work) {
        maybeThrow(perMille, call);
        work.run();
        maybeThrow(perMille, "the end of " + call);
    }

    /**
     * Starts work on memory, and may throw before or after that. Nothing will ever prove that work which was never
     * started has stopped, so its process must end.
     */
    Runnable start(Node node, String call, Supplier<Runnable> work) {
        if (strikes(5, call)) {
            node.mustEnd();
            throw new Injected(call);
        }
        Runnable cancel = work.get();
        if (strikes(20, "the end of " + call)) {
            world.reach(Reached.START_RAN_SHORT);
            throw new Injected(call);
        }
        return () -> around(150, "the cancel of " + call, cancel);
    }

    /** Fills the node's heap now and then. */
    void maybeFillHeap(Node node) {
        if (strikes(3, "the heap of " + node)) {
            world.reach(Reached.HEAP_FULL);
            node.excused = true;
            node.lags = true;
            node.heapFullUntilNanos = world.now() + (world.chance(2) ? LASTING_NANOS : world.stallNanos());
        }
    }
}
