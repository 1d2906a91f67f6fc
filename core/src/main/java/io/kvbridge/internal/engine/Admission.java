package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Filling;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Refusal;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The owner's side of one transfer. It checks the position of each copy, and starts the owner's end of it. */
final class Admission {
    /** Lets the holder's own word of its timeout come first. */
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
        deadline = link.engine.timers.timer(this::expire);
        deadline.set(timeoutNanos + DEADLINE_SLACK_NANOS);
        grant.admit(this, link.host);
    }

    /** What the holder needs of each part in order to choose a path. */
    Frame admittedFrame() {
        Frame frame = Frame.about(FrameType.ADMITTED, id).int32(grant.parts.size());
        for (Reservation part : grant.parts) {
            frame.text(part.view.pool.region.memory.device().kind());
            frame.int64(part.view.runs().typicalRunBytes()).flag(!part.isOpen());
        }
        return frame;
    }

    /** Starts a copy from the rest of its frame; or returns why not. */
    @Nullable
    Result copy(long attemptId, Route route, Body body) throws ProtocolException {
        boolean unasked = body.flag();
        boolean holderStages = body.flag() && route instanceof PipeRoute;
        int index = body.int32();
        if (!grant.isOpen()) {
            return Result.failure(Reason.CONFLICT, "every byte of the grant is filled");
        }
        if (!route.carries(!grant.writable)) {
            throw new ProtocolException("a copy names a route that goes the other way");
        }
        try {
            Reservation part = grant.parts.get((int) Limits.within(index, 0, grant.parts.size() - 1, "the part"));
            Footprint positions = body.positions(part.view.blockCount(), part.view.planeCount());
            ViewImpl view = (ViewImpl) part.view.select(positions);
            Limits.within(view.blockCount(), 1, Limits.BLOCKS_PER_COPY, "the number of blocks");
            Limits.within(view.totalBytes(), 1, Long.MAX_VALUE, "the number of bytes");
            Filling filling = grant.writable ? grant.fillings.get(index) : null;
            if (filling != null && filling.atLimit()) {
                return Result.failure(
                        Reason.BUSY,
                        "a part takes at most " + Filling.MAX_OPEN_OR_PARTIAL_FILLS
                                + " copies of less than whole blocks");
            }
            new Served(part, filling == null ? null : filling.reserve(positions, view.totalBytes()), unasked)
                    .begin(attemptId, route, view, holderStages);
            return null;
        } catch (IllegalArgumentException outside) {
            return Result.failure(Reason.REFUSED, "the copy does not lie within the grant: " + outside.getMessage());
        } catch (Refusal overlap) {
            // A copy that the writer has given up may still hold the range: it is draining, or its STOP is on its way.
            boolean passing =
                    grant.drainingCopies > 0 || attempts.stream().anyMatch(other -> !other.route.equals(route));
            return Result.failure(
                    Reason.CONFLICT, Result.describe(overlap), passing ? Result.Retry.LATER : Result.Retry.NEVER);
        }
    }

    void finish(Body body) throws ProtocolException {
        Result result = body.result();
        boolean copied = body.flag();
        String note = body.flag() ? body.text(Limits.NOTE_BYTES) : null;
        if (result.succeeded() && !attempts.isEmpty() && grant.writable) {
            // A note must never be seen before the bytes that it speaks of.
            throw new ProtocolException("a writer finished before its copies had");
        }
        if (note != null) {
            link.send(Frame.about(FrameType.ENDED, id).result(Result.SUCCESS));
        }
        end(result, copied, note);
    }

    private void expire() {
        revoke(Result.failure(Reason.PEER_TIMED_OUT, this + " did not finish by its deadline"));
    }

    /** Ends the transfer from this side, and tells the holder at once. */
    void revoke(Result cause) {
        link.send(Frame.about(FrameType.ENDED, id).result(cause));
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
    private final class Served implements Attempt.Sponsor, Runnable {
        private final Reservation part;
        private final Filling.@Nullable Fill fill;
        private final boolean unasked;
        private @Nullable Attempt attempt;

        Served(Reservation part, Filling.@Nullable Fill fill, boolean unasked) {
            this.part = part;
            this.fill = fill;
            this.unasked = unasked;
        }

        void begin(long attemptId, Route route, ViewImpl view, boolean holderStages) {
            attempt = route.attempt(new Attempt.Task(attemptId, !grant.writable, view.pool.region, view.runs(), this));
            if (holderStages) {
                attempt.tag(Attempt.STAGED);
            }
            attempts.add(attempt);
            grant.pathInFlight = attempt.path();
            grant.owe();
            part.whenOpen(this);
        }

        /** The part's gate is open. */
        @Override
        public void run() {
            Attempt waiting = Objects.requireNonNull(attempt);
            if (fill != null && !unasked && waiting.isOpen()) {
                waiting.route.send(Frame.about(FrameType.GO, waiting.id));
            }
            waiting.start();
        }

        @Override
        public void decided(Attempt ending) {
            part.forget(this);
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
                    over.route.send(Frame.about(FrameType.DONE, over.id).text(over.path()));
                    grant.succeedIfFull();
                }
            }
            grant.prove();
        }
    }
}
