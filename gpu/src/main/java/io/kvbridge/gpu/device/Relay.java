package io.kvbridge.gpu.device;

import io.kvbridge.bindings.threads.Task;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.LinkedList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Copies from a GPU that this one cannot reach: that one fills a pinned buffer, and this one empties it. The
 * buffers are not the slots', or two devices that read each other could each hold what the other waits for.
 */
final class Relay {
    private final Driver driver;
    private final WindowSizes windows;
    private final Consumer<Task> deviceThread;
    private final Undo undo;

    @SuppressWarnings("JdkObsolete") // As in CopyScheduler.
    private final Deque<Copy> waiting = new LinkedList<>();

    private final Buffer[] buffers;
    private int made;

    Relay(Driver driver, WindowSizes windows, Consumer<Task> deviceThread, Undo undo) {
        this.driver = driver;
        this.windows = windows;
        this.deviceThread = deviceThread;
        this.undo = undo;
        buffers = new Buffer[windows.slots()];
    }

    void add(Copy copy) throws IOException {
        // Made at first use, since most processes have one GPU.
        for (; made < buffers.length; made++) {
            buffers[made] = new Buffer(WindowSlot.pinnedBuffer(driver, windows.pinnedBytes(), undo));
        }
        waiting.addLast(copy);
        issue();
    }

    void remove(Copy copy) {
        waiting.remove(copy);
    }

    private void issue() {
        for (Buffer buffer : buffers) {
            while (buffer.copy == null && !waiting.isEmpty()) {
                Copy copy = waiting.removeFirst();
                try {
                    if (copy.unissuedBytes() > 0) {
                        waiting.addLast(copy);
                        buffer.fill(copy);
                    }
                } catch (OutOfMemoryError e) {
                    copy.fail(e);
                }
            }
        }
    }

    private static RunCursor take(RunCursor cursor, long bytes) {
        RunCursor start = cursor.runs().cursor(cursor.position());
        cursor.advance(bytes);
        return start;
    }

    /** Carries one window at a time, and hears how each of its two legs ends. */
    private final class Buffer implements Completion {
        final MemorySegment memory;
        final Task legFailed = new Task(this::legFailed);
        final Task legStopped = new Task(this::legStopped);
        volatile String failure = "";

        @Nullable
        Copy copy;

        @Nullable
        RunPairs secondLeg;

        Buffer(MemorySegment memory) {
            this.memory = memory;
        }

        void fill(Copy next) {
            long bytes = Math.min(next.unissuedBytes(), windows.pinnedBytes());
            Runs relayed = new Runs(
                    null, List.of(new Memory.Area(memory.address(), bytes, bytes, memory)), new int[1], 0, 1, null);
            RunPairs firstLeg = new RunPairs(take(next.from, bytes), relayed.cursor(0), bytes);
            secondLeg = new RunPairs(relayed.cursor(0), take(next.to, bytes), bytes);
            copy = next;
            next.windowStarts();
            next.issued(bytes);
            Objects.requireNonNull(next.from.runs().memory()).device().copy(firstLeg, this);
        }

        @Override
        public void failed(String cause) {
            failure = cause;
            deviceThread.accept(legFailed);
        }

        @Override
        public void stopped() {
            deviceThread.accept(legStopped);
        }

        private void legFailed() {
            Objects.requireNonNull(copy).fail(failure);
        }

        private void legStopped() {
            Copy current = Objects.requireNonNull(copy);
            RunPairs next = secondLeg;
            secondLeg = null;
            if (next != null && !current.failed()) {
                current.device.copy(next, this);
            } else {
                copy = null;
                current.windowStopped();
                issue();
            }
        }
    }
}
