package io.kvbridge.cli.handoff;

import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.PeerConnection;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The client's side of {@code handoff}: one request after another, each in as many chunks as the pools need.
 */
public final class HandoffRun {
    /** Until a request has shown the real rate, faults are aimed by this one. */
    private static final double GUESSED_GB_PER_SECOND = 1;

    private final PeerConnection link;
    private final CachePlan plan;
    private final Duration timeout;
    private final Sides sides;
    private final Score score = new Score();
    private final RandomGenerator seeds = new SplittableRandom();

    /** Sets up both sides at once. */
    public HandoffRun(PeerConnection link, CachePlan plan, Placement peerPlacement, Duration timeout) {
        this.link = link;
        this.plan = plan;
        this.timeout = timeout;
        sides = new Sides(link, plan, peerPlacement);
    }

    /**
     * Moves the prompts, hitting every second one if there is a fault, and then checks all memory on both sides.
     *
     * @param progress is told how far the run is
     */
    public Report run(List<Integer> prompts, @Nullable Fault fault, Consumer<String> progress) {
        try {
            for (int index = 0; index < prompts.size(); index++) {
                progress.accept(String.format(
                        Locale.ROOT, "request %,d of %,d, %.2f GB/s", index + 1, prompts.size(), score.gbPerSecond()));
                int tokens = prompts.get(index);
                if (fault != null && (index % 2 == 1 || prompts.size() == 1)) {
                    strike(fault, tokens);
                } else {
                    move(index, tokens);
                }
            }
            progress.accept("checking the pools");
            sides.auditPeer();
        } catch (Failure e) {
            if (e.isUnavailable()) {
                throw e;
            }
            giveUp(prompts.size(), e.reason(), e.getMessage());
        } catch (QuarantinedException e) {
            score.failed(
                    prompts.size() - score.ended(), "QUARANTINED", Failure.of(e).getMessage());
        }
        sides.auditHere();
        return new Report(score.result(sides.tally(), link.simulated()), score.trouble());
    }

    /** With the peer gone, the requests that are left fail for the same reason. */
    private void giveUp(int requests, Reason reason, String cause) {
        score.failed(requests - score.ended(), reason.name(), cause);
        if (sides.local().hasChunk()) {
            try {
                sides.concludeHere();
            } catch (QuarantinedException e) {
                // The audit counts its blocks as leaked.
            }
        }
    }

    private void move(int index, int tokens) {
        long nanos = 0;
        long movedBytes = 0;
        int done = 0;
        do {
            Chunk chunk = new Chunk(seeds.nextLong(), Math.min(tokens - done, plan.chunkTokens()), false);
            sides.stage(chunk);
            long start = System.nanoTime();
            Map<Integer, String> tickets = sides.grant(left(nanos));
            Outcome outcome = sides.local()
                    .copy(tickets, Options.within(left(nanos + System.nanoTime() - start)))
                    .await();
            nanos += System.nanoTime() - start;
            score.used(outcome.path());
            if (outcome.reason() == Reason.NO_PATH) {
                throw Failure.failed("no path reaches the peer", outcome);
            }
            Ending ending = conclude(outcome);
            if (!ending.succeeded()) {
                score.failed(
                        1,
                        ending.reason(),
                        "request " + (index + 1) + " failed: " + ending.reason() + ": " + ending.detail());
                return;
            }
            movedBytes += outcome.bytes();
            done += chunk.tokens();
        } while (done < tokens);
        score.succeeded(plan.kvBytes(tokens), plan.stateBytes(), movedBytes, nanos);
    }

    /** A peer that dies in mid-copy is lost, although the next message finds it unreachable. */
    private Ending conclude(Outcome outcome) {
        try {
            return sides.conclude(outcome);
        } catch (Failure e) {
            throw outcome.succeeded()
                    ? e
                    : Failure.failed("the peer at " + link.peer().address() + " failed", outcome);
        }
    }

    private Duration left(long spentNanos) {
        return Duration.ofNanos(Math.max(1, timeout.toNanos() - spentNanos));
    }

    private void strike(Fault fault, int tokens) {
        int first = Math.min(tokens, plan.chunkTokens());
        long bytes = plan.movedBytes(first);
        double rate = score.gbPerSecond() > 0 ? score.gbPerSecond() : GUESSED_GB_PER_SECOND;
        Striker.Hit hit = new Striker(link, sides, fault, timeout, seeds::nextLong)
                .strike(first, bytes, Duration.ofNanos((long) (bytes / rate)));
        Ending ending = hit.ending();
        score.used(ending.path());
        if (ending.succeeded()) {
            score.failed(1, "FALSE_SUCCESS", "a request succeeded although its last layer was held back");
        } else if (ending.reason().equals(Reason.NO_PATH.name())) {
            throw Failure.unavailable("no path reaches the peer: " + ending.detail());
        } else {
            score.hit(ending.reason(), hit.midCopy());
        }
    }

    Side local() {
        return sides.local();
    }

    /** A run's figures, and the first thing that went wrong with a request or with the peer. */
    public record Report(Score.Result result, Optional<String> trouble) {
        /** Why the command must not exit 0. A broken promise comes before anything else. */
        public Optional<Failure> failure() {
            boolean held = result.corruptBytes() == 0 && result.lateWrites() == 0 && result.blocksLeaked() == 0;
            String broken = result.corruptBytes() + " corrupt bytes, " + result.lateWrites() + " late writes and "
                    + result.blocksLeaked() + " leaked blocks";
            return (held
                            ? trouble
                            : Optional.of(
                                    broken + trouble.map(cause -> "; " + cause).orElse("")))
                    .map(Failure::failed);
        }
    }
}
