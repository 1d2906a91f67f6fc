package io.kvbridge.internal.route.pull;

import io.kvbridge.Reason;
import io.kvbridge.internal.route.Sender;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Offers an attempt's bytes to a reader that takes them by itself, and confirms each offer once it is taken.
 *
 * <p>After a failure it waits for the reader to say that it has stopped. When the grace period is over it stops the
 * reader if the path can. If not, it lets the blocks go all the same, since nothing is confirmed any more; but the
 * memory stays mapped until there is proof.
 */
final class PullSender extends Sender {
    private final PullRoute pulls;
    private final PullAccess access;
    private final Map<Long, Piece> untaken = new HashMap<>();
    private boolean holdsForReader;
    private boolean readerMayRead;

    PullSender(PullRoute route, Spec spec) {
        super(route, spec);
        pulls = route;
        access = new PullAccess(this, route, true);
        route.link.notePeerReads();
    }

    @Override
    protected void proceed() {
        if (access.registration() != null) {
            prepare();
        }
    }

    @Override
    protected void handOver(Piece piece) {
        if (!readerMayRead) {
            readerMayRead = true;
            holdsForReader = true;
            access.region().use();
            retain();
        }
        untaken.put(piece.offset(), piece);
        byte[] key = Objects.requireNonNull(access.registration()).key();
        access.region().offered(pulls, key);
        route.send(new AttemptFrame.Offer(id, piece.offset(), key, path(), runsOf(piece)));
    }

    @Override
    protected void ownFrame(AttemptFrame frame) throws ProtocolException {
        if (frame instanceof AttemptFrame.Taken taken) {
            taken(taken.offset());
        } else if (frame.type() == FrameType.LET_GO) {
            fail(Result.failure(Reason.PATH_FAILED, "the reader gave up", Result.Retry.LATER));
            readerStopped();
        } else {
            super.ownFrame(frame);
        }
    }

    private void taken(long offset) {
        Piece piece = untaken.remove(offset);
        if (piece == null) {
            return;
        }
        if (heldThroughout()) {
            route.send(new AttemptFrame.Confirm(id, offset));
            confirmed(piece);
        }
        if (untaken.isEmpty()) {
            readerStopped();
        }
    }

    /** The blocks are let go only after the verdict, so while there is none they were held for the whole read. */
    private boolean heldThroughout() {
        return undecided();
    }

    @Override
    protected void readerStopped() {
        untaken.clear();
        if (readerMayRead) {
            readerMayRead = false;
            access.region().endUse();
            if (isSettled()) {
                unlist();
            }
            stopHolding();
        }
    }

    private void stopHolding() {
        if (holdsForReader) {
            holdsForReader = false;
            release();
        }
    }

    @Override
    protected long drainNanos() {
        return route.link.services.settings().graceNanos;
    }

    @Override
    protected void onOverdue() {
        if (!holdsForReader) {
            return;
        }
        if (pulls.stopsReaders()) {
            route.close("a reader had not stopped by the end of the grace period", false);
        } else if (!route.link.tuning.quarantineUnstoppedReaders) {
            stopHolding();
        }
    }

    /**
     * DONE comes on the control connection, so it outlives the route. A retry could find the bytes filled, and fail.
     */
    @Override
    protected boolean needsRoute() {
        return !awaitsOnlyDone();
    }

    @Override
    protected boolean peerMayRead() {
        return readerMayRead;
    }
}
