package io.kvbridge.internal.memory;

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
public final class Staging implements Retirement.Withdrawable {
    /** Something that wants windows. */
    public interface Taker {
        /** Takers that work for one peer return equal objects. */
        Object peer();

        /** It is worth asking again. */
        void resume();

        void stagingFailed(String cause);
    }

    /** One window, until it is released. */
    public final class Window {
        public final Region region;
        private final int index;
        private final Taker taker;

        private Window(Region region, int index, Taker taker) {
            this.region = region;
            this.index = index;
            this.taker = taker;
        }

        public Runs runs(long bytes) {
            return Runs.flat(region.memory, (long) index * windowBytes, bytes);
        }

        /** Call it only once nothing that this side started can touch the window. */
        public void release() {
            if (taken.remove(this)) {
                takenByPeer.computeIfPresent(taker.peer(), (_, count) -> count == 1 ? null : count - 1);
                free.push(index);
                region.endUse();
                if (!waiting.isEmpty()) {
                    pools.monitor.run(Staging.this::resumeWaiting);
                }
            }
        }
    }

    private final Pools pools;
    private final Device device;
    private final boolean onDevice;
    private final int windowBytes;
    private final int windowCount;
    private final ArrayDeque<Integer> free = new ArrayDeque<>();
    private final Set<Window> taken = new LinkedHashSet<>();
    private final Map<Object, Integer> takenByPeer = new HashMap<>();
    private final Set<Taker> waiting = new LinkedHashSet<>();
    private @Nullable Region region;
    private boolean allocating;
    private @Nullable Runnable whenWithdrawn;

    /**
     * The windows lie on the device itself if {@code onDevice}, and otherwise in host memory that it has pinned.
     */
    Staging(Pools pools, Device device, boolean onDevice, int windowBytes, int windowCount) {
        this.pools = pools;
        this.device = device;
        this.onDevice = onDevice;
        this.windowBytes = windowBytes;
        this.windowCount = windowCount;
        IntStream.range(0, windowCount).forEach(free::add);
    }

    /** The region; or null, and the taker hears later. */
    public @Nullable Region region(Taker taker) {
        if (whenWithdrawn != null) {
            pools.monitor.run(() -> taker.stagingFailed("the staging memory was withdrawn"));
            return null;
        }
        if (region == null) {
            waiting.add(taker);
            allocate();
        }
        return region;
    }

    /** A window; or null, and the taker hears later. */
    public @Nullable Window take(Taker taker) {
        Region ready = region(taker);
        if (ready == null) {
            return null;
        }
        if (free.isEmpty() || takenByPeer.getOrDefault(taker.peer(), 0) >= Math.ceilDiv(windowCount, 2)) {
            waiting.add(taker);
            return null;
        }
        Window window = new Window(ready, free.pop(), taker);
        taken.add(window);
        takenByPeer.merge(taker.peer(), 1, Integer::sum);
        ready.use();
        return window;
    }

    public void forget(Taker taker) {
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
        pools.workers.setUp(
                () -> onDevice ? device.allocate(bytes) : device.allocatePinned(bytes),
                allocation -> {
                    Device home = onDevice ? device : pools.host;
                    long generation = pools.newGeneration();
                    Memory memory = Memory.flat(home, generation, allocation.address(), bytes, allocation.segment())
                            .owned(allocation.sharedKey());
                    region = new Region(pools.monitor, pools.workers, memory, allocation);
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
