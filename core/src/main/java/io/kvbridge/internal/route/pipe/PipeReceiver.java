package io.kvbridge.internal.route.pipe;

import io.kvbridge.internal.io.Chunk;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.memory.Staging;
import io.kvbridge.internal.observe.RateMeter;
import io.kvbridge.internal.route.Receiver;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.wire.AttemptFrame;
import io.kvbridge.internal.wire.FrameType;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Tells the lanes where each chunk of an attempt goes. After its verdict they throw the rest away. Chunks for
 * host memory land without the lock, which only the last one takes. Each chunk for a GPU needs a staging window.
 */
final class PipeReceiver extends Receiver implements Chunk.Listener {
    final boolean needsWindows;
    private final PipeRoute pipes;
    private final CopyPins pins;
    private final List<Connection> stalledLanes = new ArrayList<>(0);
    private final AtomicLong passedBytes = new AtomicLong();
    private final Runnable complete = this::complete;
    private final long runBytes;
    private volatile boolean anyLent;
    private long takenBytes;
    private long lentBytes;

    PipeReceiver(PipeRoute route, Spec spec) {
        super(route, spec);
        pipes = route;
        pins = new CopyPins(this);
        runBytes = runs.typicalRunBytes();
        needsWindows = !region.memory.onHost();
        if (needsWindows) {
            stage();
        }
    }

    boolean live() {
        return pins.live();
    }

    /**
     * A holder's gate is open before it asks, and the answer may come while the step that asked is still running.
     */
    boolean expectsData() {
        return route.link.isHolder() || started();
    }

    /**
     * For steps: a window for the next chunk. Without one the lane stalls until it is poked, which holds the source
     * back.
     */
    Staging.@Nullable Window windowFor(Connection lane) {
        Staging.Window window = undecided() ? takeWindow() : null;
        if (window == null && undecided() && !stalledLanes.contains(lane)) {
            stalledLanes.add(lane);
        }
        return window;
    }

    /** Where a chunk goes; null if it is a repeat. It is called without the lock. */
    @Nullable
    Chunk land(long offset, int length, Staging.@Nullable Window window) throws ProtocolException {
        if (!announce(offset, length)) {
            if (window != null) {
                monitor.run(() -> giveBack(window));
            }
            return null;
        }
        if (offset == 0 && bytes >= RateMeter.MIN_COPY_BYTES) {
            monitor.run(this::moving);
        }
        if (window == null) {
            return new Chunk(pins, this, id, offset, length, runs.cursor(offset), runBytes);
        }
        Chunk.Listener listener = (chunk, confirmed) -> monitor.run(() -> passedThrough(window, chunk, confirmed));
        return new Chunk(pins, listener, id, offset, length, window.runs(length).cursor(0), length);
    }

    @Override
    public void passed(Chunk chunk, boolean confirmed) {
        if (chunk.lent()) {
            anyLent = true;
        }
        if (confirmed && passedBytes.addAndGet(chunk.length()) == bytes) {
            monitor.run(complete);
        }
    }

    private void complete() {
        taken(bytes, anyLent);
        arrived(0, bytes, null);
    }

    /** Copied bytes come with their confirm. For lent ones it must be asked for, after the last of them. */
    private void taken(long length, boolean lent) {
        takenBytes += length;
        if (lent) {
            tag(ZERO_COPY);
            lentBytes += length;
        } else {
            confirmed(length);
        }
        if (takenBytes == bytes && lentBytes > 0 && undecided()) {
            route.send(new AttemptFrame.Taken(id, 0));
        }
    }

    @Override
    protected void ownFrame(AttemptFrame frame) throws ProtocolException {
        if (frame.type() != FrameType.CONFIRM || takenBytes < bytes) {
            throw frame.type().unexpected();
        }
        long length = lentBytes;
        lentBytes = 0;
        confirmed(length);
    }

    private void passedThrough(Staging.Window window, Chunk chunk, boolean confirmed) {
        if (confirmed && undecided()) {
            taken(chunk.length(), chunk.lent());
            arrived(chunk.offset(), chunk.length(), window);
        } else {
            // The STOP that would free the window may be behind another copy's chunk, which waits for that very window.
            giveBack(window);
        }
    }

    @Override
    protected void proceed() {
        stalledLanes.forEach(Connection::poke);
        stalledLanes.clear();
    }

    @Override
    protected void stop(Result result) {
        pins.close();
        pipes.forget(this);
        proceed();
    }
}
