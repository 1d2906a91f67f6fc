package io.kvbridge.internal.engine;

import io.kvbridge.internal.io.Chunk;
import io.kvbridge.spi.RunCursor;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;

/** Cuts an attempt into chunks for the lanes. It can stop at once, since no other process touches its blocks. */
final class PipeSender extends Sender implements Chunk.Owner {
    /** Bounds how long one copy keeps a lane from the others. */
    private static final int MAX_DIRECT_CHUNK_BYTES = 1 << 20;

    private final PipeRoute pipes;
    private final ArrayDeque<Piece> ready = new ArrayDeque<>(1);
    private final Map<Long, Staging.Window> windowsOnLanes = new HashMap<>(0);
    private final long runBytes;
    private long takenOfFirst;

    PipeSender(PipeRoute route, Task task) {
        super(route, task);
        pipes = route;
        runBytes = runs.typicalRunBytes();
    }

    @Override
    void proceed() {
        if (!region.memory.onHost()) {
            stage();
        }
        prepare();
    }

    @Override
    void handOver(Piece piece) {
        ready.add(piece);
        if (ready.size() == 1) {
            pipes.queue(this);
        }
    }

    boolean hasChunk() {
        return !ready.isEmpty();
    }

    Chunk nextChunk() {
        Piece piece = ready.element();
        Staging.Window window = piece.window();
        if (window != null) {
            ready.remove();
            windowsOnLanes.put(piece.offset(), window);
            RunCursor cursor = window.runs(piece.length()).cursor(0);
            return new Chunk(this, this, id, piece.offset(), (int) piece.length(), cursor, piece.length());
        }
        long offset = takenOfFirst;
        int length = (int) Math.min(bytes - offset, Math.min(MAX_DIRECT_CHUNK_BYTES, route.link.windowBytes));
        takenOfFirst += length;
        if (takenOfFirst == bytes) {
            ready.remove();
        }
        return new Chunk(this, this, id, offset, length, runs.cursor(offset), runBytes);
    }

    @Override
    public void passed(Chunk chunk) {
        confirmed(chunk.length(), staged() ? windowsOnLanes.remove(chunk.offset()) : null);
    }
}
