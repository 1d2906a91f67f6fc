package io.kvbridge.cli.bench;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.console.Latencies;
import io.kvbridge.cli.peer.Peer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The timed loop of {@code bench}: each batch is one copy, from its issue until it is confirmed and settled. */
final class Batches {
    private final Bridge bridge;
    private final Peer peer;
    private final BenchJob job;
    private final View local;
    private final Options perCopy;
    private final Operation[] inFlight;
    private final long[] issuedAtNanos;
    private final Latencies latencies = new Latencies();
    private @Nullable Transfer transfer;
    private @Nullable Outcome last;
    private long issued;
    private long settled;

    Batches(Bridge bridge, Peer peer, BenchJob job, View local, Options perCopy, int depth) {
        this.bridge = bridge;
        this.peer = peer;
        this.job = job;
        this.local = local;
        this.perCopy = perCopy;
        inFlight = new Operation[depth];
        issuedAtNanos = new long[depth];
    }

    /** Issues batches for this long, at least one, and returns once all have settled. */
    void run(long nanos) {
        long deadline = System.nanoTime() + nanos;
        long now;
        do {
            now = step();
        } while (now - deadline < 0);
        drain();
    }

    // A method of its own, so that the JIT compiles it by its call count, and not only as part of a running loop.
    private long step() {
        int batch = (int) (issued % job.batchesPerPass());
        if (transfer == null || (batch == 0 && job.writes() && issued > 0)) {
            // A write grant lets each byte be written once, so each pass over the pool needs a new grant.
            renew();
        }
        Transfer open = Objects.requireNonNull(transfer);
        int from = batch * job.blocks();
        int place = (int) (issued++ % inFlight.length);
        long now = System.nanoTime();
        issuedAtNanos[place] = now;
        Part remote = open.part(0).blockRange(from, from + job.blocks());
        View mine = local.blockRange(from, from + job.blocks());
        inFlight[place] = job.writes() ? open.copy(mine, remote, perCopy) : open.copy(remote, mine, perCopy);
        return issued - settled == inFlight.length ? awaitOldest() : now;
    }

    private long awaitOldest() {
        int place = (int) (settled++ % inFlight.length);
        Outcome outcome = inFlight[place].await();
        long now = System.nanoTime();
        if (!outcome.succeeded()) {
            throw Failure.failed("a copy failed", outcome);
        }
        latencies.add(now - issuedAtNanos[place]);
        last = outcome;
        return now;
    }

    private void drain() {
        while (settled < issued) {
            awaitOldest();
        }
    }

    private void renew() {
        finish();
        Ticket ticket = Ticket.decode(peer.call(BenchService.GRANT, true, String.class));
        transfer = bridge.open(ticket, Options.within(BenchService.LIFETIME));
    }

    /** Ends the transfer. */
    void finish() {
        drain();
        if (transfer != null) {
            Operation finishing = transfer.finish();
            transfer = null;
            Outcome outcome = peer.await(finishing);
            if (!outcome.succeeded()) {
                throw Failure.failed("the transfer failed", outcome);
            }
        }
    }

    /** Forgets the warm-up, and opens the transfer of the timed run, which starts at the pool's first batch. */
    void restart() {
        renew();
        latencies.clear();
        issued = 0;
        settled = 0;
    }

    Latencies latencies() {
        return latencies;
    }

    String path() {
        return Objects.requireNonNull(last).path();
    }
}
