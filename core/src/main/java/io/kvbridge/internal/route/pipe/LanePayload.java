package io.kvbridge.internal.route.pipe;

import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Payload;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.internal.wire.Capability;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** Connects one lane's connection to the senders and receivers of its route, without the lock. */
final class LanePayload implements Payload {
    private final PipeRoute route;
    private final ChunkQueue queue;
    private volatile boolean probed;

    // What canLand found for the next chunk. Only the reading thread uses these.
    private @Nullable PipeReceiver receiver;
    private Staging.@Nullable Window window;

    LanePayload(PipeRoute route, ChunkQueue queue) {
        this.route = route;
        this.queue = queue;
    }

    /** The lane may carry chunks from now on. */
    void markProbed() {
        probed = true;
    }

    boolean probed() {
        return probed;
    }

    @Override
    public boolean checksChunks() {
        return route.link.peerHas(Capability.CHECKED_CHUNKS);
    }

    @Override
    public boolean hasChunk() {
        return probed && queue.any();
    }

    @Override
    public @Nullable Chunk nextChunk() {
        return hasChunk() ? queue.take() : null;
    }

    @Override
    public boolean canLand(Connection from, long attempt) {
        PipeReceiver found = route.receiver(attempt);
        receiver = found;
        if (found == null || !found.needsWindows || !found.expectsData()) {
            return true;
        }
        // A bridge that has stopped runs no step, so the chunk waits until its connection closes.
        window = null;
        route.link.monitor.runNow(() -> window = found.windowFor(from));
        return window != null || !found.live();
    }

    @Override
    public @Nullable Chunk land(long attempt, long offset, int length) throws ProtocolException {
        PipeReceiver to = receiver;
        Staging.Window through = window;
        receiver = null;
        window = null;
        if (length > route.link.windowBytes()) {
            throw new ProtocolException("a chunk of " + length + " bytes is larger than the agreed window");
        }
        if (to == null || !to.live()) {
            return null;
        }
        if (!to.expectsData() || (to.needsWindows && through == null)) {
            throw new ProtocolException("data came before its gate had opened");
        }
        return to.land(offset, length, through);
    }
}
