package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.gpu.driver.Undo;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;

/** Shares a device's lanes among its copies, a window at a time and in turn. It belongs to the device's thread. */
final class Copies {
    private final Driver driver;
    private final Relay relay;
    private final ArrayDeque<Lane> free = new ArrayDeque<>();
    private final List<Lane> busy = new ArrayList<>();
    private final ArrayDeque<Copy> waiting = new ArrayDeque<>();
    private final Map<Memory, Place> places = new WeakHashMap<>();

    Copies(Driver driver, Windows windows, Executor deviceThread, Undo undo) throws IOException {
        this.driver = driver;
        relay = new Relay(driver, windows, deviceThread, undo);
        for (int i = 0; i < windows.lanes(); i++) {
            free.add(new Lane(driver, windows, undo));
        }
    }

    void add(Copy copy) {
        if (copy.unissuedBytes() == 0) {
            copy.stopIfDrained();
            return;
        }
        try {
            copy.fromPlace = placeOf(copy.from.runs(), copy.device);
            copy.toPlace = placeOf(copy.to.runs(), copy.device);
            if (copy.fromPlace == Place.OTHER_GPU) {
                relay.add(copy);
            } else {
                waiting.addLast(copy);
            }
        } catch (IOException e) {
            copy.fail(String.valueOf(e.getMessage()));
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
        return !busy.isEmpty();
    }

    /** Collects the windows that have stopped, and issues one. True if either happened. */
    boolean advance() {
        boolean worked = false;
        String fault = null;
        for (int i = 0; i < busy.size(); ) {
            Lane lane = busy.get(i);
            if (lane.proven()) {
                free.addLast(busy.remove(i));
                lane.finish();
                worked = true;
            } else {
                fault = fault == null ? lane.fault() : fault;
                i++;
            }
        }
        if (waiting.isEmpty() || (fault == null && free.isEmpty())) {
            return worked;
        }
        Copy copy = waiting.removeFirst();
        if (fault != null) {
            // To issue it on a lost device would only put more blocks in quarantine.
            copy.fail("the device is failing: " + fault);
        } else if (copy.unissuedBytes() > 0) {
            Lane lane = free.removeFirst();
            busy.add(lane);
            lane.issue(copy);
            if (copy.unissuedBytes() > 0) {
                waiting.addLast(copy);
            }
        }
        return true;
    }

    private Place placeOf(Runs runs, GpuDevice device) throws IOException {
        Memory memory = runs.memory();
        if (memory == null) {
            MemorySegment host = runs.planes().getFirst().segment();
            return host == null
                    ? Place.DEVICE
                    : Place.ofHost(List.of(new Memory.Span(host.address(), host.byteSize())), driver);
        }
        Place place = places.get(memory);
        if (place == null) {
            place = Place.of(memory, device, driver);
            places.put(memory, place);
        }
        return place;
    }
}
