package io.kvbridge.gpu.device;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A queue with its own buffers, which carries one window of a copy at a time, in at most three commands and a mark.
 *
 * <p>Scattered runs cross the bus as one plain copy, and the kernel gathers or scatters them on the device. Copy engines
 * are slow on short runs, and a kernel that reached across the bus itself would keep the engine's cores waiting on it.
 *
 * <p>A slot is free, then unmarked while a failing driver refuses the mark, then marked, and free again only when the
 * mark has been seen done. No error frees it.
 */
final class WindowSlot {
    private final WindowSizes windows;
    private final WorkQueue queue;
    private final PieceTable table;
    private final long deviceBuffer;
    private final MemorySegment pinnedBuffer;

    private @Nullable Copy copy;
    private boolean marked;
    private @Nullable String fault;
    private @Nullable RunCursor unpackTo;
    private long unpackBytes;

    WindowSlot(Driver driver, WindowSizes windows, Undo undo) throws IOException {
        this.windows = windows;
        long tableBytes = PieceTable.bytes(windows);
        long onDevice = driver.allocate(windows.pinnedBytes() + tableBytes, undo);
        MemorySegment pinned = pinnedBuffer(driver, windows.pageableBytes() + tableBytes, undo);
        queue = undo.make(driver::newQueue, WorkQueue::close);
        deviceBuffer = onDevice;
        pinnedBuffer = pinned.asSlice(0, windows.pageableBytes());
        table = new PieceTable(windows, pinned.asSlice(windows.pageableBytes()), onDevice + windows.pinnedBytes());
    }

    static MemorySegment pinnedBuffer(Driver driver, long bytes, Undo undo) throws IOException {
        return MemorySegment.ofAddress(driver.allocatePinned(bytes, undo)).reinterpret(bytes);
    }

    boolean busy() {
        return copy != null;
    }

    /** Queues the copy's next window. */
    void issue(Copy next) {
        copy = next;
        marked = false;
        unpackTo = null;
        next.windowStarts();
        try {
            next.issued(window(next));
            queue.mark();
            marked = true;
        } catch (IOException | OutOfMemoryError e) {
            next.fail(e);
        } catch (RuntimeException | Error e) {
            next.fail(Shortage.describe("host memory could not be read: ", e));
        }
    }

    /** Whether the window has stopped. An error fails the copy, and leaves the window in flight. */
    boolean proven() {
        fault = null;
        try {
            if (!marked) {
                queue.mark();
                marked = true;
            }
            return queue.done();
        } catch (IOException e) {
            fault = String.valueOf(e.getMessage());
            Objects.requireNonNull(copy).fail(fault);
            return false;
        }
    }

    /** What the driver said at the last poll, if that was an error. */
    @Nullable
    String fault() {
        return fault;
    }

    /** Ends a window that is proven. */
    void finish() {
        Copy ended = Objects.requireNonNull(copy);
        RunCursor to = unpackTo;
        copy = null;
        unpackTo = null;
        try {
            if (to != null && !ended.failed()) {
                to.copyFrom(pinnedBuffer, 0, unpackBytes);
            }
        } catch (RuntimeException | Error e) {
            ended.fail(Shortage.describe("host memory could not be written: ", e));
        }
        ended.windowStopped();
    }

    private long window(Copy next) throws IOException {
        boolean toHost = next.toPlace != Placement.DEVICE;
        if (!toHost && next.fromPlace == Placement.DEVICE) {
            return direct(next, Math.min(next.unissuedBytes(), windows.deviceBytes()));
        }
        boolean pinned = (toHost ? next.toPlace : next.fromPlace) == Placement.PINNED;
        long limit = Math.min(next.unissuedBytes(), pinned ? windows.pinnedBytes() : windows.pageableBytes());
        if (pinned && !oneRun(toHost ? next.to : next.from, limit)) {
            return direct(next, limit);
        }
        return toHost ? download(next, pinned, limit) : upload(next, pinned, limit);
    }

    /** The device reaches both sides. */
    private long direct(Copy next, long limit) throws IOException {
        if (oneRun(next.from, limit) && oneRun(next.to, limit)) {
            queue.copy(take(next.from, limit), take(next.to, limit), limit);
            return limit;
        }
        long bytes = table.pair(next.from, next.to, limit);
        table.send(queue);
        table.launch(queue);
        return bytes;
    }

    private long download(Copy next, boolean pinned, long limit) throws IOException {
        long bytes = limit;
        long from = deviceBuffer;
        if (oneRun(next.from, limit)) {
            from = take(next.from, limit);
        } else {
            bytes = table.pack(next.from, deviceBuffer, true, limit);
            table.send(queue);
            table.launch(queue);
        }
        if (!pinned) {
            unpackTo = next.to.runs().cursor(next.to.position());
            unpackBytes = bytes;
        }
        long to = take(next.to, bytes);
        queue.copyAcrossBus(from, pinned ? to : pinnedBuffer.address(), bytes);
        return bytes;
    }

    private long upload(Copy next, boolean pinned, long limit) throws IOException {
        boolean scatters = !oneRun(next.to, limit);
        long bytes = scatters ? table.pack(next.to, deviceBuffer, false, limit) : limit;
        long from = pinnedBuffer.address();
        if (pinned) {
            from = take(next.from, bytes);
        } else {
            next.from.copyTo(pinnedBuffer, 0, bytes);
        }
        if (scatters) {
            queue.copyAcrossBus(from, deviceBuffer, bytes);
            table.send(queue);
            table.launch(queue);
        } else {
            queue.copyAcrossBus(from, take(next.to, bytes), bytes);
        }
        return bytes;
    }

    private static boolean oneRun(RunCursor cursor, long bytes) {
        return cursor.contiguous(bytes) == bytes;
    }

    private static long take(RunCursor cursor, long bytes) {
        long address = cursor.address();
        cursor.advance(bytes);
        return address;
    }
}
