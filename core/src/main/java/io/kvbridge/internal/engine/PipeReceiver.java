package io.kvbridge.internal.engine;

import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.io.Connection;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Tells the lanes where each chunk of an attempt goes. After its verdict they throw the rest away. */
final class PipeReceiver extends Receiver implements Chunk.Owner {
    private final Map<Long, Staging.Window> windowsOnLanes = new HashMap<>(0);
    private final List<Connection> stalledLanes = new ArrayList<>(0);
    private final long runBytes;
    private Staging.@Nullable Window nextWindow;

    PipeReceiver(PipeRoute route, Task task) {
        super(route, task);
        runBytes = runs.typicalRunBytes();
        if (!region.memory.onHost()) {
            stage();
        }
    }

    /** A chunk for a GPU needs a window first. Until there is one the lane stalls, which holds the source back. */
    boolean canLand(Connection lane) {
        if (staged() && nextWindow == null && started()) {
            nextWindow = takeWindow();
            if (nextWindow == null && !stalledLanes.contains(lane)) {
                stalledLanes.add(lane);
            }
            return nextWindow != null;
        }
        return true;
    }

    @Nullable
    Chunk land(long offset, int length) throws ProtocolException {
        if (!started()) {
            throw new ProtocolException("data came before its gate had opened");
        }
        Staging.Window window = nextWindow;
        nextWindow = null;
        if (!announce(offset, length)) {
            if (window != null) {
                release(window);
            }
            return null;
        }
        if (window == null) {
            return new Chunk(this, this, id, offset, length, runs.cursor(offset), runBytes);
        }
        windowsOnLanes.put(offset, window);
        return new Chunk(this, this, id, offset, length, window.runs(length).cursor(0), length);
    }

    @Override
    public void passed(Chunk chunk) {
        confirmed(chunk.length());
        arrived(chunk.offset(), chunk.length(), staged() ? windowsOnLanes.remove(chunk.offset()) : null);
    }

    /** The STOP that would free its window may be behind another copy's chunk, which waits for that very window. */
    @Override
    public void unconfirmed(Chunk chunk) {
        Staging.Window window = windowsOnLanes.remove(chunk.offset());
        if (window != null) {
            release(window);
        }
    }

    @Override
    void proceed() {
        stalledLanes.forEach(Connection::poke);
        stalledLanes.clear();
    }

    @Override
    void dropped() {
        proceed();
    }
}
