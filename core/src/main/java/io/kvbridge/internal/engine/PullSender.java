package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.Frame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Offers an attempt's bytes to a reader that takes them by itself, and confirms each offer once it is taken.
 *
 * <p>After a failure it waits for the reader's word that it has stopped. When the grace period is over it stops the
 * reader if the path can. If not, it lets the blocks go all the same, since nothing is confirmed any more; but the
 * memory stays mapped until there is proof.
 */
final class PullSender extends Sender {
    private final PullRoute pulls;
    private final PullAccess access;
    private final Map<Long, Piece> untaken = new HashMap<>();
    private boolean holdsForReader;
    private boolean readerMayRead;

    PullSender(PullRoute route, Task task) {
        super(route, task);
        pulls = route;
        access = new PullAccess(this, route.puller);
    }

    @Override
    void proceed() {
        if (access.registration() != null) {
            prepare();
        }
    }

    @Override
    void handOver(Piece piece) {
        if (!readerMayRead) {
            readerMayRead = true;
            holdsForReader = true;
            access.region().use();
            owe();
        }
        untaken.put(piece.offset(), piece);
        byte[] key = Objects.requireNonNull(access.registration()).key();
        access.region().offered(pulls, key);
        Staging.Window window = piece.window();
        route.send(Frame.about(FrameType.OFFER, id)
                .int64(piece.offset())
                .bytes(key)
                .text(path())
                .runs(window == null ? runs : window.runs(piece.length())));
    }

    @Override
    void ownFrame(FrameType type, Body body) throws ProtocolException {
        switch (type) {
            case TAKEN -> taken(body.int64());
            case LET_GO -> {
                fail(Result.failure(Reason.PATH_FAILED, "the reader gave up", Result.Retry.LATER));
                readerStopped();
            }
            default -> super.ownFrame(type, body);
        }
    }

    private void taken(long offset) {
        Piece piece = untaken.remove(offset);
        if (piece == null) {
            return;
        }
        if (heldThroughout()) {
            route.send(Frame.about(FrameType.CONFIRM, id).int64(offset));
            confirmed(piece.length(), piece.window());
        }
        if (untaken.isEmpty()) {
            readerStopped();
        }
    }

    /** The blocks are let go only after the verdict, so while there is none they were held for the whole read. */
    private boolean heldThroughout() {
        return isOpen();
    }

    /** The proof that the reader is not reading any offer. */
    void readerStopped() {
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
            prove();
        }
    }

    @Override
    protected long patienceNanos() {
        return engine.setup.graceNanos;
    }

    @Override
    protected void onOverdue() {
        if (!holdsForReader) {
            return;
        }
        if (pulls.session().stopsReaders()) {
            route.close("a reader had not stopped by the end of the grace period", false);
        } else if (!engine.tuning.quarantineUnstoppedReaders) {
            stopHolding();
        }
    }

    /** The owner's word comes on the control connection. A retry without it could find the bytes filled, and fail. */
    @Override
    boolean needsRoute() {
        return !awaitsOnlyTheOwnersWord();
    }

    @Override
    boolean awaitsPeer() {
        return readerMayRead;
    }
}
