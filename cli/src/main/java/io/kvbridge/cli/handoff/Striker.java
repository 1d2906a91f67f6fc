package io.kvbridge.cli.handoff;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.peer.PeerConnection;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/**
 * Hits a chunk with a fault while its bytes are moving, and looks at the destination to see that they were. A miss is
 * checked like any other copy, and tried again. A chunk that is too quick to hit has its last layer held back, so the
 * fault finds it partly arrived; that is not counted as mid-copy.
 */
final class Striker {
    private static final int RACES = 4;
    private static final long FEWEST_BYTES_TO_RACE = 4 << 20;
    private static final long POLL_NANOS = 50_000;

    /** Time for the first bytes to land, on a busy machine too. */
    private static final Duration LEAD = Duration.ofSeconds(1);

    private final PeerConnection link;
    private final Sides sides;
    private final Fault fault;
    private final Duration timeout;
    private final LongSupplier seeds;

    /** A request that a fault has ended. */
    record Hit(Ending ending, boolean midCopy) {}

    Striker(PeerConnection link, Sides sides, Fault fault, Duration timeout, LongSupplier seeds) {
        this.link = link;
        this.sides = sides;
        this.fault = fault;
        this.timeout = timeout;
        this.seeds = seeds;
    }

    /** @param expected about how long the chunk takes when left alone */
    Hit strike(int tokens, long bytes, Duration expected) {
        Duration whole = expected;
        for (int race = 0; race < RACES && bytes >= FEWEST_BYTES_TO_RACE; race++) {
            Hit hit = attempt(
                    new Chunk(seeds.getAsLong(), tokens, false),
                    fault == Fault.TIMEOUT ? whole.dividedBy(2) : generous(whole));
            if (hit.midCopy) {
                return hit;
            }
            boolean tooEarly = !hit.ending.succeeded() && hit.ending.landed().changed() == 0;
            whole = tooEarly ? whole.multipliedBy(2) : whole.multipliedBy(2).dividedBy(5);
        }
        return new Hit(attempt(new Chunk(seeds.getAsLong(), tokens, true), generous(expected)).ending, false);
    }

    private static Duration generous(Duration expected) {
        return LEAD.plus(expected.multipliedBy(2));
    }

    private Hit attempt(Chunk chunk, Duration aimed) {
        sides.stage(chunk);
        // The peer keeps the whole timeout, so that when it wakes it still wants to go on with the copy.
        Map<Integer, String> tickets = sides.grant(timeout);
        Duration deadline = Duration.ofNanos(Math.clamp(aimed.toNanos(), 1, timeout.toNanos()));
        boolean endsByDeadline = fault == Fault.TIMEOUT || fault == Fault.FREEZE;
        Operation operation = sides.local().copy(tickets, Options.within(endsByDeadline ? deadline : timeout));
        if (fault == Fault.TIMEOUT) {
            Ending ending = sides.conclude(operation.await());
            return judged(ending, ending.landed());
        }
        Landed before = awaitFirstBytes(operation, deadline);
        if (operation.poll().isPresent()) {
            return new Hit(sides.conclude(operation.await()), false);
        }
        try {
            return fire(operation, before);
        } catch (IOException e) {
            throw Failure.failed("cannot " + fault + " the second process: " + e.getMessage());
        }
    }

    private Landed awaitFirstBytes(Operation operation, Duration limit) {
        long start = System.nanoTime();
        Landed landed = sides.landed();
        while (landed.changed() == 0 && operation.poll().isEmpty() && System.nanoTime() - start < limit.toNanos()) {
            LockSupport.parkNanos(POLL_NANOS);
            landed = sides.landed();
        }
        return landed;
    }

    private Hit fire(Operation operation, Landed before) throws IOException {
        switch (fault) {
            case FREEZE -> link.child().freeze();
            case KILL -> link.child().kill();
            case CANCEL, TIMEOUT -> operation.cancel();
        }
        // A destination in the peer cannot be seen now: a frozen one is seen once it has woken, a killed one never.
        Landed seen = sides.decodesHere() ? sides.landed() : before;
        Outcome outcome = operation.await();
        Ending ending;
        if (fault == Fault.CANCEL) {
            ending = sides.conclude(outcome);
        } else {
            ending = sides.concludeHere();
            if (fault == Fault.KILL) {
                sides.replacePeer();
            } else {
                link.child().thaw();
                ending = sides.concludePeer(ending);
            }
        }
        boolean seenAtEnd = !sides.decodesHere() && fault != Fault.KILL;
        return before.changed() == 0 ? new Hit(ending, false) : judged(ending, seenAtEnd ? ending.landed() : seen);
    }

    private static Hit judged(Ending ending, Landed landed) {
        return new Hit(ending, !ending.succeeded() && landed.partly());
    }
}
