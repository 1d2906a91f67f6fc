package io.kvbridge.internal.route.pipe;

import io.kvbridge.internal.io.Chunk;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The pieces that wait for a route's lanes. Steps add them, and I/O threads take one chunk from each in turn.
 */
final class ChunkQueue {
    /** Bytes of one attempt that are cut into chunks. */
    interface Source {
        boolean live();

        boolean hasChunk();

        Chunk cut();
    }

    private final ArrayDeque<Source> sources = new ArrayDeque<>();
    private volatile boolean any;

    /** Whether {@link #take} is worth a call. */
    boolean any() {
        return any;
    }

    synchronized void add(Source source) {
        dropEnded();
        sources.add(source);
        any = true;
    }

    synchronized @Nullable Chunk take() {
        dropEnded();
        Source source = sources.poll();
        Chunk chunk = source == null ? null : source.cut();
        if (source != null && source.hasChunk()) {
            sources.add(source);
        }
        any = !sources.isEmpty();
        return chunk;
    }

    private void dropEnded() {
        while (!sources.isEmpty() && !sources.element().live()) {
            sources.remove();
        }
    }
}
