package io.kvbridge.internal.io;

import io.kvbridge.internal.wire.Frame;
import io.kvbridge.spi.Pipe;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What waits to be written to one connection. Any thread adds, and the connection's one writer takes. */
final class Outbox {
    private static final int CONGESTED_FRAMES = 1 << 14;
    private static final long CONGESTED_BYTES = 4 << 20;

    /** A frame; or else the pipe that all later entries go through. */
    record Entry(
            @Nullable Frame frame, int bulkBytes, @Nullable Pipe pipe) {}

    private final Queue<Entry> entries = new ConcurrentLinkedQueue<>();
    private final AtomicInteger count = new AtomicInteger();
    private final AtomicLong bytes = new AtomicLong();
    private volatile boolean roomAwaited;

    void add(Frame frame) {
        add(new Entry(frame, frame.bulkBytes(), null));
    }

    void switchTo(Pipe pipe) {
        add(new Entry(null, 0, pipe));
    }

    private void add(Entry entry) {
        entries.add(entry);
        account(entry, 1);
    }

    @Nullable
    Entry take() {
        Entry entry = entries.poll();
        if (entry != null) {
            account(entry, -1);
        }
        return entry;
    }

    private void account(Entry entry, int sign) {
        count.addAndGet(sign);
        if (entry.bulkBytes != 0) {
            bytes.addAndGet((long) sign * entry.bulkBytes);
        }
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    int count() {
        return count.get();
    }

    long bytes() {
        return bytes.get();
    }

    /** Whether new work should wait. After true, {@link #hasRoomAgain} will say when it need not. */
    boolean congested() {
        if (!above(1)) {
            return false;
        }
        roomAwaited = true;
        // The writer may have emptied the queue before it could see the flag.
        return above(1);
    }

    /** For the writer: returns true once after each congestion, when half of it has gone. */
    boolean hasRoomAgain() {
        if (!roomAwaited || above(2)) {
            return false;
        }
        roomAwaited = false;
        return true;
    }

    private boolean above(int divisor) {
        return count.get() > CONGESTED_FRAMES / divisor || bytes.get() > CONGESTED_BYTES / divisor;
    }

    void clear() {
        while (take() != null) {
            // ConcurrentLinkedQueue.clear allocates, and cleaning up must not need heap.
        }
    }
}
