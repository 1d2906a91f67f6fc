package io.kvbridge.sim;

import io.kvbridge.fencing.Timers;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The clock, the chance and the order of events of one schedule. Everything runs on one thread. */
final class World {
    static final long MICROS = 1_000;
    static final long MILLIS = 1_000_000;

    /** A healthy schedule takes some hundreds. */
    private static final int MAX_STEPS = 200_000;

    private static final int MAX_NESTING = 2;

    /** What happens at a time, in a process or (with no node) in the hardware or the network. */
    private record Event(long dueNanos, long order, Node node, Runnable action) implements Comparable<Event> {
        @Override
        public int compareTo(Event other) {
            return dueNanos != other.dueNanos
                    ? Long.compare(dueNanos, other.dueNanos)
                    : Long.compare(order, other.order);
        }
    }

    final SplittableRandom random;
    final Conditions conditions;
    final Ram ram;
    /** Every incarnation that there has been. */
    final List<Node> nodes = new ArrayList<>();

    final Referee referee = new Referee(this);
    final Faults faults = new Faults(this);
    final Shortages shortages = new Shortages(this);
    final Fabric fabric = new Fabric(this);

    private final PriorityQueue<Event> events = new PriorityQueue<>();
    private final EnumSet<Reached> reached = EnumSet.noneOf(Reached.class);
    private final List<Node> insideCalls = new ArrayList<>();
    private final Consumer<String> trace;
    private long nowNanos;
    private long posted;
    private int steps;
    private int nesting;
    private int apiCalls;
    private long fingerprint;
    private Violation violation;

    /** {@code trace} may be null. */
    World(long seed, MemorySegment memory, Consumer<String> trace) {
        this.trace = trace;
        random = new SplittableRandom(seed);
        conditions = new Conditions(this);
        ram = new Ram(this, memory);
    }

    long now() {
        return nowNanos;
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    /** Both bounds are included. */
    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** The numbers below {@code bound}, shuffled. */
    int[] shuffled(int bound) {
        int[] values = new int[bound];
        for (int i = 0; i < bound; i++) {
            int other = random.nextInt(i + 1);
            values[i] = values[other];
            values[other] = i;
        }
        return values;
    }

    /** Long enough to outlast a grace period, and at times the drain time or a peer's patience. */
    long stallNanos() {
        return random.nextLong(MILLIS / 2, chance(70) ? 5 * MILLIS : 40 * MILLIS);
    }

    void soon(Node node, Runnable action) {
        after(random.nextLong(20 * MICROS), node, action);
    }

    void after(long delayNanos, Node node, Runnable action) {
        events.add(new Event(nowNanos + delayNanos, posted++, node, action));
    }

    /** Takes steps until {@code done}, or until nothing is left to happen. */
    void runUntil(BooleanSupplier done) {
        while (!done.getAsBoolean() && step(Timers.NEVER - 1)) {
            throwIfViolated();
        }
    }

    /**
     * Lets other threads act while this one is inside a system call, where the bridge's lock is free.
     *
     * @param onBlocks whether the call is about to touch a copy's memory
     */
    void interleave(Node node, boolean onBlocks) {
        if (nesting >= MAX_NESTING || !chance(onBlocks ? 25 : 3)) {
            return;
        }
        nesting++;
        insideCalls.add(node);
        referee.check();
        long horizon = nowNanos + 20 * MICROS;
        if (onBlocks && faults.strikeDuringCopy(node) && chance(20)) {
            insideCalls.forEach(stalled -> stalled.excused = true);
            horizon += stallNanos();
        }
        while (violation == null && step(horizon)) {
            reach(Reached.STEP_DURING_SYSTEM_CALL);
        }
        insideCalls.removeLast();
        nesting--;
    }

    /** Whether some thread is in the middle of a step. */
    boolean nested() {
        return nesting > 0;
    }

    /**
     * Makes an API call with nothing interleaved, so that the referee knows of its result before anything happens.
     */
    <T> T atomically(Supplier<T> call) {
        nesting += MAX_NESTING;
        apiCalls++;
        try {
            return call.get();
        } finally {
            nesting -= MAX_NESTING;
            apiCalls--;
        }
    }

    boolean insideApiCall() {
        return apiCalls > 0;
    }

    private boolean step(long horizonNanos) {
        long due = events.isEmpty() ? Timers.NEVER : events.element().dueNanos;
        Node timed = null;
        for (Node node : nodes) {
            if (node.timersDueNanos() < due) {
                due = node.timersDueNanos();
                timed = node;
            }
        }
        if (due > horizonNanos) {
            return false;
        }
        nowNanos = Math.max(nowNanos, due);
        fingerprint = fingerprint * 31 + nowNanos;
        require(++steps < MAX_STEPS, "hang: the bridges never fall quiet");
        if (timed != null) {
            timed.runTimers();
        } else {
            run(events.remove());
        }
        referee.check();
        if (!nested()) {
            referee.audit();
        }
        faults.maybeStrike();
        return true;
    }

    private void run(Event event) {
        Node node = event.node;
        if (node != null && node.frozenUntilNanos > nowNanos) {
            events.add(new Event(node.frozenUntilNanos, event.order, node, event.action));
        } else if (node == null || !node.dead) {
            event.action.run();
        }
    }

    /** Notes a broken rule without throwing, since the bridge would catch that. */
    void require(boolean holds, String rule) {
        if (!holds) {
            violate(rule, null);
        }
    }

    void violate(String rule, Throwable cause) {
        if (violation == null) {
            say("VIOLATION", rule);
            violation = new Violation(rule, cause);
        }
    }

    void throwIfViolated() {
        if (violation != null) {
            throw violation;
        }
    }

    void reach(Reached state) {
        reached.add(state);
    }

    Set<Reached> reached() {
        return reached;
    }

    /** Differs between two runs unless they took their steps at the same times. */
    long fingerprint() {
        return fingerprint;
    }

    boolean tracing() {
        return trace != null;
    }

    void say(Object who, Object what) {
        if (trace != null) {
            trace.accept(String.format("%10.3f ms  %s: %s", (double) nowNanos / MILLIS, who, what));
        }
    }
}
