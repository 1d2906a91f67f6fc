package io.kvbridge.internal.engine;

import io.kvbridge.internal.wire.Body;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.RunPairs;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** The source's end of an attempt, on either kind of route: what it hands over, and when it is done. */
abstract class Sender extends Attempt {
    /** Some of the attempt's bytes, ready to be taken: in a staging window, or else in the blocks themselves. */
    record Piece(long offset, long length, Staging.@Nullable Window window) {}

    private long preparedBytes;
    private long confirmedBytes;

    Sender(Route route, Task task) {
        super(route, task);
    }

    abstract void handOver(Piece piece);

    /** Hands over all the bytes where they lie, or has the next windows filled. */
    final void prepare() {
        moving();
        if (!staged() && preparedBytes == 0) {
            preparedBytes = bytes;
            handOver(new Piece(0, bytes, null));
        }
        while (preparedBytes < bytes && isOpen() && windowsHeld() < MAX_WINDOWS) {
            Staging.Window window = takeWindow();
            if (window == null) {
                return;
            }
            Piece piece = new Piece(preparedBytes, Math.min(route.link.windowBytes, bytes - preparedBytes), window);
            preparedBytes += piece.length;
            RunPairs pairs = new RunPairs(
                    runs.cursor(piece.offset), window.runs(piece.length).cursor(0), piece.length);
            copyOnDevice(pairs, () -> handOver(piece));
        }
    }

    /** This end has confirmed some bytes. A pushing holder still waits for the owner's word, which is what counts. */
    final void confirmed(long length, Staging.@Nullable Window window) {
        confirmedBytes += length;
        if (window != null) {
            release(window);
        }
        if (confirmedBytes < bytes) {
            resume();
        } else if (!isPush()) {
            succeed();
        }
    }

    final boolean awaitsOnlyTheOwnersWord() {
        return isPush() && confirmedBytes == bytes;
    }

    private boolean isPush() {
        return route.link instanceof DialedLink && id > 0;
    }

    @Override
    void ownFrame(FrameType type, Body body) throws ProtocolException {
        if (type == FrameType.GO && isPush()) {
            start();
        } else if (type == FrameType.DONE && isPush() && (confirmedBytes == bytes || !isOpen())) {
            tagLike(body.printable());
            succeed();
        } else {
            throw Link.unexpected(type);
        }
    }
}
