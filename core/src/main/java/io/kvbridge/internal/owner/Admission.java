package io.kvbridge.internal.owner;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Filling;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Refusal;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.memory.Reservation;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.route.Attempt;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.TransferFrame;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The owner's side of one transfer. It checks the position of each copy, and starts the owner's end of it. */
final class Admission {
    /** Lets the holder report its own timeout first. */
    private static final long DEADLINE_SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    final long id;
    final GrantOp grant;
    private final AcceptedLink link;
    private final Set<Attempt> attempts = new LinkedHashSet<>();
    private final Timers.Timer deadline;
    private boolean ended;

    Admission(AcceptedLink link, long id, GrantOp grant, long timeoutNanos) {
        this.link = link;
        this.id = id;
        this.grant = grant;
        deadline = link.monitor.timers().timer(this::expire);
        deadline.set(timeoutNanos + DEADLINE_SLACK_NANOS);
        grant.admit(this, link.host);
    }

    Frame admittedFrame() {
        List<TransferFrame.RemotePart> parts = new ArrayList<>(grant.parts.size());
        for (Reservation part : grant.parts) {
            parts.add(new TransferFrame.RemotePart(
                    part.view.region().memory.device().kind(),
                    part.view.runs().typicalRunBytes(),
                    !part.gateIsOpen(),
                    part.view.region().memory.sharedKey() != null));
        }
        return new TransferFrame.Admitted(id, parts);
    }

    /** Starts the owner's end of a copy; or returns why not. */
    @Nullable
    Result copy(TransferFrame.Copy copy, Route route) throws ProtocolException {
        if (!grant.undecided()) {
            return Result.failure(Reason.CONFLICT, "every byte of the grant is filled");
        }
        if (!route.carries(!grant.writable)) {
            throw new ProtocolException("a copy names a route that goes the other way");
        }
        Footprint positions;
        Runs runs;
        try {
            Limits.within(copy.part(), 0, grant.parts.size() - 1, "the part");
            ViewImpl whole = grant.parts.get(copy.part()).view;
            positions = copy.positions().within(whole.blockCount(), whole.planeCount());
            runs = ((ViewImpl) whole.select(positions)).runs();
            Limits.within(runs.blockCount(), 1, Limits.BLOCKS_PER_COPY, "the number of blocks");
            Limits.within(runs.bytes(), 1, Long.MAX_VALUE, "the number of bytes");
        } catch (IllegalArgumentException outside) {
            return Result.failure(Reason.REFUSED, "the copy does not lie within the grant: " + outside.getMessage());
        } catch (OutOfMemoryError tooManyBlocks) {
            // Nothing has changed yet, so this need not stop the bridge.
            return Result.failure(Reason.BUSY, "the owner is short of heap", Result.Retry.LATER);
        }
        Filling filling = grant.writable ? grant.fillings.get(copy.part()) : null;
        if (filling != null && filling.atLimit()) {
            return Result.failure(
                    Reason.BUSY,
                    "a part keeps at most " + Filling.MAX_SEPARATE_RANGES
                            + " filled ranges that do not lie side by side; fill its blocks in larger pieces, or in order");
        }
        try {
            new ServedCopy(copy, filling == null ? null : filling.reserve(positions, runs.bytes()), route, runs)
                    .begin();
            return null;
        } catch (Refusal overlap) {
            // A copy that the writer has given up may still hold the range: it is draining, or its STOP is on its way.
            boolean passing =
                    grant.drainingCopies > 0 || attempts.stream().anyMatch(other -> !other.route.equals(route));
            return Result.failure(
                    Reason.CONFLICT, Result.describe(overlap), passing ? Result.Retry.LATER : Result.Retry.NEVER);
        }
    }

    void finish(TransferFrame.Finish finish) throws ProtocolException {
        if (finish.result().succeeded() && !attempts.isEmpty() && grant.writable) {
            // A note must never be seen before the bytes that it speaks of.
            throw new ProtocolException("a writer finished before its copies had");
        }
        if (finish.note() != null) {
            link.send(new TransferFrame.Ended(id, Result.SUCCESS));
        }
        end(finish.result(), finish.copied(), finish.note());
    }

    private void expire() {
        revoke(Result.failure(Reason.PEER_TIMED_OUT, this + " did not finish by its deadline"));
    }

    /** Ends the transfer from this side, and tells the holder at once. */
    void revoke(Result cause) {
        link.send(new TransferFrame.Ended(id, cause));
        end(cause, false, null);
    }

    void end(Result result, boolean copied, @Nullable String note) {
        if (ended) {
            return;
        }
        ended = true;
        deadline.clear();
        link.dismiss(this);
        Result cause = result.succeeded() ? Result.failure(Reason.PEER_CANCELLED, "the transfer has finished") : result;
        List.copyOf(attempts).forEach(attempt -> attempt.fail(cause));
        grant.transferEnded(this, result, copied, note);
    }

    @Override
    public String toString() {
        return "the transfer of " + link.peer();
    }

    /** The owner's end of one attempt. */
    private final class ServedCopy implements Attempt.Observer {
        private final TransferFrame.Copy copy;
        private final Reservation part;
        private final Filling.@Nullable Fill fill;
        private final Attempt attempt;
        private final Runnable start = this::start;

        ServedCopy(TransferFrame.Copy copy, Filling.@Nullable Fill fill, Route route, Runs runs) {
            this.copy = copy;
            this.fill = fill;
            part = grant.parts.get(copy.part());
            attempt = route.attempt(new Attempt.Spec(copy.attempt(), !grant.writable, part.view.region(), runs, this));
        }

        void begin() {
            if (copy.onGpu() && attempt.route.stagesGpuMemory()) {
                attempt.tag(Attempt.STAGED);
            }
            attempts.add(attempt);
            grant.setPathInFlight(attempt.path());
            grant.retain();
            part.whenGateOpens(start);
        }

        /** The attempt starts first, because another thread may read the data before this step is over. */
        private void start() {
            attempt.start();
            if (fill != null && !copy.unasked() && attempt.undecided()) {
                attempt.route.send(new AttemptFrame.Go(attempt.id));
            }
        }

        @Override
        public void decided(Attempt ending) {
            part.forget(start);
            grant.drainingCopies++;
        }

        @Override
        public void settled(Attempt over) {
            boolean succeeded = over.decision().succeeded();
            attempts.remove(over);
            grant.drainingCopies--;
            if (succeeded) {
                grant.count(over.path(), over.bytes);
            }
            if (fill != null) {
                fill.settle(succeeded);
                if (succeeded) {
                    over.route.send(new AttemptFrame.Done(over.id, over.path()));
                    grant.succeedIfFull();
                }
            }
            grant.release();
        }
    }
}
