package io.kvbridge.gpu.device;

import io.kvbridge.bindings.threads.Task;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * Shares a device's slots among its copies, a window at a time and in turn. It belongs to the device's thread.
 */
final class CopyScheduler {
    /** Counts the times that host memory was pinned or unpinned, which changes its placement for every device. */
    static final AtomicInteger PINNINGS = new AtomicInteger();

    private final Driver driver;
    private final Relay relay;
    private final WindowSlot[] slots;

    // An ArrayDeque that runs out of memory while it grows loses all that it holds.
    @SuppressWarnings("JdkObsolete")
    private final Deque<Copy> waiting = new LinkedList<>();

    private final Map<Memory, Placement> placements = new WeakHashMap<>();
    private int pinningsSeen;
    private int busySlots;
    private int turn;

    CopyScheduler(Driver driver, WindowSizes windows, Consumer<Task> deviceThread, Undo undo) throws IOException {
        this.driver = driver;
        relay = new Relay(driver, windows, deviceThread, undo);
        slots = new WindowSlot[windows.slots()];
        for (int i = 0; i < slots.length; i++) {
            slots[i] = new WindowSlot(driver, windows, undo);
        }
    }

    void add(Copy copy) {
        if (copy.unissuedBytes() == 0) {
            copy.stopIfDrained();
            return;
        }
        try {
            copy.fromPlace = placementOf(copy.from.runs(), copy.device);
            copy.toPlace = placementOf(copy.to.runs(), copy.device);
            if (copy.fromPlace == Placement.OTHER_GPU) {
                relay.add(copy);
            } else {
                waiting.addLast(copy);
            }
        } catch (IOException | RuntimeException | Error e) {
            copy.fail(e);
        }
    }

    void cancel(Copy copy) {
        if (copy.unissuedBytes() > 0) {
            waiting.remove(copy);
            relay.remove(copy);
            copy.fail("the copy was cancelled");
        }
    }

    boolean inFlight() {
        return busySlots > 0;
    }

    /**
     * Collects the windows that have stopped, and issues one. True if either happened. If it throws, call it again.
     */
    boolean advance() {
        boolean worked = false;
        String fault = null;
        for (WindowSlot slot : slots) {
            if (slot.busy() && slot.proven()) {
                busySlots--;
                slot.finish();
                worked = true;
            } else if (slot.busy() && fault == null) {
                fault = slot.fault();
            }
        }
        if (waiting.isEmpty() || (fault == null && busySlots == slots.length)) {
            return worked;
        }
        Copy copy = waiting.removeFirst();
        try {
            if (fault != null) {
                // To issue it on a lost device would only put more blocks in quarantine.
                copy.fail("the device is failing: " + fault);
            } else if (copy.unissuedBytes() > 0) {
                takeFreeSlot().issue(copy);
            }
            if (copy.unissuedBytes() > 0) {
                waiting.addLast(copy);
            }
        } catch (OutOfMemoryError e) {
            copy.fail(e);
        }
        return true;
    }

    private WindowSlot takeFreeSlot() {
        do {
            turn = (turn + 1) % slots.length;
        } while (slots[turn].busy());
        busySlots++;
        return slots[turn];
    }

    private Placement placementOf(Runs runs, GpuDevice device) throws IOException {
        Memory memory = runs.memory();
        if (memory == null) {
            MemorySegment host = runs.planes().getFirst().segment();
            return host == null
                    ? Placement.DEVICE
                    : Placement.ofHost(List.of(new Memory.Span(host.address(), host.byteSize())), driver);
        }
        int pinnings = PINNINGS.get();
        if (pinnings != pinningsSeen) {
            placements.clear();
            pinningsSeen = pinnings;
        }
        Placement placement = placements.get(memory);
        if (placement == null) {
            placement = Placement.of(memory, device, driver);
            placements.put(memory, placement);
        }
        return placement;
    }
}
