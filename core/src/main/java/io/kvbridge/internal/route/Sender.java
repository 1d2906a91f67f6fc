package io.kvbridge.internal.route;

import io.kvbridge.fencing.Invariant;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** The source's end of an attempt, on either kind of route: what it hands over, and when it is done. */
public abstract class Sender extends Attempt {
    /** Some of the attempt's bytes, ready to be taken: in a staging window, or else in the blocks themselves. */
    public record Piece(long offset, long length, Staging.@Nullable Window window) {}

    private long preparedBytes;
    private long confirmedBytes;

    protected Sender(Route route, Spec spec) {
        super(route, spec);
    }

    protected abstract void handOver(Piece piece);

    /** Where a piece's bytes lie. */
    protected final Runs runsOf(Piece piece) {
        return piece.window == null ? runs : piece.window.runs(piece.length);
    }

    /** Hands over all the bytes where they lie, or has the next windows filled. */
    protected final void prepare() {
        moving();
        if (!staged() && preparedBytes == 0) {
            preparedBytes = bytes;
            handOver(new Piece(0, bytes, null));
        }
        while (preparedBytes < bytes && undecided() && mayTakeWindow()) {
            Staging.Window window = takeWindow();
            if (window == null) {
                return;
            }
            Piece piece = new Piece(preparedBytes, Math.min(route.link.windowBytes(), bytes - preparedBytes), window);
            preparedBytes += piece.length;
            copyOnDevice(
                    new RunPairs(runs.cursor(piece.offset), runsOf(piece).cursor(0), piece.length),
                    () -> handOver(piece));
        }
    }

    /** This end has confirmed a piece. A push succeeds only later, when the owner says that it has every byte. */
    protected final void confirmed(Piece piece) {
        confirmedBytes += piece.length;
        Invariant.check(confirmedBytes <= bytes, "no byte of a copy is confirmed twice");
        if (piece.window != null) {
            giveBack(piece.window);
        }
        if (confirmedBytes < bytes) {
            resume();
        } else if (!isPush()) {
            succeed();
        }
    }

    protected final boolean awaitsOnlyDone() {
        return isPush() && confirmedBytes == bytes;
    }

    /** A probe, whose id is negative, is never a push. */
    private boolean isPush() {
        return route.link.isHolder() && id > 0;
    }

    @Override
    protected void ownFrame(AttemptFrame frame) throws ProtocolException {
        if (frame.type() == FrameType.GO && isPush()) {
            start();
        } else if (frame instanceof AttemptFrame.Done done && isPush() && (confirmedBytes == bytes || !undecided())) {
            tagLike(done.path());
            succeed();
        } else {
            throw frame.type().unexpected();
        }
    }
}
