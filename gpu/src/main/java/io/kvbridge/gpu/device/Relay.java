package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;

/**
 * Copies from a GPU that this one cannot reach: that one fills a pinned buffer, and this one empties it. The buffers
 * are not the lanes', or two devices that read each other could each hold what the other waits for.
 */
final class Relay {
    private final Driver driver;
    private final Windows windows;
    private final Executor deviceThread;
    private final Undo undo;
    private final ArrayDeque<Copy> waiting = new ArrayDeque<>();
    private final ArrayDeque<MemorySegment> free = new ArrayDeque<>();
    private int buffers;

    Relay(Driver driver, Windows windows, Executor deviceThread, Undo undo) {
        this.driver = driver;
        this.windows = windows;
        this.deviceThread = deviceThread;
        this.undo = undo;
    }

    void add(Copy copy) throws IOException {
        // Made at first use, since most processes have one GPU.
        for (; buffers < windows.lanes(); buffers++) {
            free.add(Lane.pinnedBuffer(driver, windows.pinnedBytes(), undo));
        }
        waiting.addLast(copy);
        issue();
    }

    void remove(Copy copy) {
        waiting.remove(copy);
    }

    private void issue() {
        while (!free.isEmpty() && !waiting.isEmpty()) {
            Copy copy = waiting.removeFirst();
            if (copy.unissuedBytes() > 0) {
                window(copy, free.removeFirst());
                waiting.addLast(copy);
            }
        }
    }

    private void window(Copy copy, MemorySegment buffer) {
        long bytes = Math.min(copy.unissuedBytes(), windows.pinnedBytes());
        Runs relayed = new Runs(
                null, List.of(new Memory.Area(buffer.address(), bytes, bytes, buffer)), new int[1], 0, 1, null);
        RunPairs down = new RunPairs(take(copy.from, bytes), relayed.cursor(0), bytes);
        RunPairs up = new RunPairs(relayed.cursor(0), take(copy.to, bytes), bytes);
        Runnable end = () -> {
            free.addLast(buffer);
            copy.windowStopped();
            issue();
        };
        copy.windowStarts();
        copy.issued(bytes);
        Device source = Objects.requireNonNull(copy.from.runs().memory()).device();
        source.copy(down, leg(copy, () -> {
            if (copy.failed()) {
                end.run();
            } else {
                copy.device.copy(up, leg(copy, end));
            }
        }));
    }

    private Completion leg(Copy copy, Runnable next) {
        return new Completion() {
            @Override
            public void failed(String cause) {
                deviceThread.execute(() -> copy.fail(cause));
            }

            @Override
            public void stopped() {
                deviceThread.execute(next);
            }
        };
    }

    private static RunCursor take(RunCursor cursor, long bytes) {
        RunCursor start = cursor.runs().cursor(cursor.position());
        cursor.advance(bytes);
        return start;
    }
}
