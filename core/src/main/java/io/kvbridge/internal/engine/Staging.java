package io.kvbridge.internal.engine;

import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A fixed set of equal windows in one region, allocated on first use. No peer gets more than half of them. */
final class Staging implements Retirement.Withdrawable {
    /** Something that wants windows. */
    interface Taker {
        Link link();

        /** It is worth asking again. */
        void resume();

        void stagingFailed(String cause);
    }

    /** One window, until it is released. */
    final class Window {
        final Region region;
        private final int index;
        private final Taker taker;

        private Window(Region region, int index, Taker taker) {
            this.region = region;
            this.index = index;
            this.taker = taker;
        }

        Runs runs(long bytes) {
            return Runs.flat(region.memory, (long) index * windowBytes, bytes);
        }

        /** Call it only once nothing that this side started can touch the window. */
        void release() {
            if (taken.remove(this)) {
                takenByLink.computeIfPresent(taker.link(), (_, count) -> count == 1 ? null : count - 1);
                free.push(index);
                region.endUse();
                engine.monitor.run(Staging.this::resumeWaiting);
            }
        }
    }

    private final Engine engine;
    private final Device device;
    private final boolean onDevice;
    private final int windowBytes;
    private final int windowCount;
    private final ArrayDeque<Integer> free = new ArrayDeque<>();
    private final Set<Window> taken = new LinkedHashSet<>();
    private final Map<Link, Integer> takenByLink = new HashMap<>();
    private final Set<Taker> waiting = new LinkedHashSet<>();
    private @Nullable Region region;
    private boolean allocating;
    private @Nullable Runnable whenWithdrawn;

    /** The windows lie on the device itself if {@code onDevice}, and otherwise in host memory that it has pinned. */
    Staging(Engine engine, Device device, boolean onDevice, int windowBytes, int windowCount) {
        this.engine = engine;
        this.device = device;
        this.onDevice = onDevice;
        this.windowBytes = windowBytes;
        this.windowCount = windowCount;
        IntStream.range(0, windowCount).forEach(free::add);
    }

    /** The region; or null, and the taker hears later. */
    @Nullable
    Region region(Taker taker) {
        if (whenWithdrawn != null) {
            engine.monitor.run(() -> taker.stagingFailed("the staging memory was withdrawn"));
            return null;
        }
        if (region == null) {
            waiting.add(taker);
            allocate();
        }
        return region;
    }

    /** A window; or null, and the taker hears later. */
    @Nullable
    Window take(Taker taker) {
        Region ready = region(taker);
        if (ready == null) {
            return null;
        }
        if (free.isEmpty() || takenByLink.getOrDefault(taker.link(), 0) >= Math.ceilDiv(windowCount, 2)) {
            waiting.add(taker);
            return null;
        }
        Window window = new Window(ready, free.pop(), taker);
        taken.add(window);
        takenByLink.merge(taker.link(), 1, Integer::sum);
        ready.use();
        return window;
    }

    void forget(Taker taker) {
        waiting.remove(taker);
    }

    private void resumeWaiting() {
        for (int turns = waiting.size(); turns > 0 && !free.isEmpty() && !waiting.isEmpty(); turns--) {
            Taker next = waiting.iterator().next();
            waiting.remove(next);
            next.resume();
        }
    }

    private void allocate() {
        if (allocating) {
            return;
        }
        allocating = true;
        long bytes = (long) windowBytes * windowCount;
        engine.background(
                () -> onDevice ? device.allocate(bytes) : device.allocatePinned(bytes),
                allocation -> {
                    Device home = onDevice ? device : engine.platform.host();
                    long generation = engine.platform.random().nextLong();
                    Memory memory = Memory.flat(home, generation, allocation.address(), bytes, allocation.segment())
                            .owned();
                    region = new Region(engine, memory, allocation);
                    if (whenWithdrawn != null) {
                        region.withdraw(whenWithdrawn);
                    }
                    drainWaiting().forEach(Taker::resume);
                },
                failure -> {
                    allocating = false;
                    if (whenWithdrawn != null) {
                        whenWithdrawn.run();
                    }
                    String cause = "cannot allocate staging memory: " + Result.describe(failure);
                    drainWaiting().forEach(taker -> taker.stagingFailed(cause));
                });
    }

    private List<Taker> drainWaiting() {
        List<Taker> all = List.copyOf(waiting);
        waiting.clear();
        return all;
    }

    /** Fails its takers. An allocation that is under way is waited for, since the device may be closed next. */
    @Override
    public void withdraw(Runnable then) {
        whenWithdrawn = then;
        List<Taker> takers = new ArrayList<>(drainWaiting());
        taken.forEach(window -> takers.add(window.taker));
        takers.forEach(taker -> taker.stagingFailed("the staging memory was withdrawn"));
        if (region != null) {
            region.withdraw(then);
        } else if (!allocating) {
            then.run();
        }
    }
}
