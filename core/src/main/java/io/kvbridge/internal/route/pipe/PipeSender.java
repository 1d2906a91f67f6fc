package io.kvbridge.internal.route.pipe;

import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.route.Sender;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.Capability;
import io.kvbridge.internal.wire.FrameType;
import io.kvbridge.spi.Runs;
import java.net.ProtocolException;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Cuts an attempt into chunks for the lanes. It can stop at once, since no other process touches its blocks.
 *
 * <p>A socket that was lent the blocks' pages does go on reading them. Such a copy is confirmed as on a puller: only when the
 * destination says that it has every byte, and only if the blocks are still held then.
 */
final class PipeSender extends Sender {
    /** Bounds how long one copy keeps a lane from the others. */
    private static final int MAX_DIRECT_CHUNK_BYTES = 1 << 20;

    private final PipeRoute pipes;
    private final CopyPins pins;
    private @Nullable Piece lentPiece;

    PipeSender(PipeRoute route, Spec spec) {
        super(route, spec);
        pipes = route;
        pins = new CopyPins(this);
    }

    @Override
    protected void proceed() {
        if (!region.memory.onHost()) {
            stage();
        }
        prepare();
    }

    @Override
    protected void handOver(Piece piece) {
        pipes.queue(new Chunks(piece), bytes);
    }

    @Override
    protected void ownFrame(AttemptFrame frame) throws ProtocolException {
        if (frame.type() != FrameType.TAKEN) {
            super.ownFrame(frame);
        } else if (lentPiece != null && undecided()) {
            Piece taken = lentPiece;
            lentPiece = null;
            route.send(new AttemptFrame.Confirm(id, 0));
            confirmed(taken);
        }
    }

    @Override
    protected void stop(Result result) {
        pins.close();
    }

    /** One piece's chunks. They pass without the lock, which only the last one takes. */
    private final class Chunks implements ChunkQueue.Source, Chunk.Listener, Runnable {
        private final Piece piece;
        private final Runs source;
        private final long runBytes;
        private final int chunkBytes;
        private final AtomicLong passedBytes = new AtomicLong();
        private long cutBytes;
        private volatile boolean lent;

        Chunks(Piece piece) {
            this.piece = piece;
            source = runsOf(piece);
            runBytes = source.typicalRunBytes();
            // Each chunk takes a whole window of a destination that stages, so a window is not cut up.
            chunkBytes = Math.min(route.link.windowBytes(), staged() ? Integer.MAX_VALUE : MAX_DIRECT_CHUNK_BYTES);
        }

        @Override
        public boolean live() {
            return pins.live();
        }

        @Override
        public boolean hasChunk() {
            return cutBytes < piece.length();
        }

        @Override
        public Chunk cut() {
            long at = cutBytes;
            int length = (int) Math.min(piece.length() - at, chunkBytes);
            cutBytes += length;
            Chunk chunk = new Chunk(pins, this, id, piece.offset() + at, length, source.cursor(at), runBytes);
            // A staging window is needed again before the copy's end.
            if (piece.window() == null && route.link.peerHas(Capability.LENT_CHUNKS)) {
                chunk.allowLending();
            }
            return chunk;
        }

        @Override
        public void passed(Chunk chunk, boolean confirmed) {
            if (chunk.lent()) {
                lent = true;
            }
            if (passedBytes.addAndGet(chunk.length()) == piece.length()) {
                monitor.run(this);
            }
        }

        /** The step after the last chunk. */
        @Override
        public void run() {
            if (lent) {
                tag(ZERO_COPY);
                lentPiece = piece;
            } else if (undecided()) {
                confirmed(piece);
            }
        }
    }
}
