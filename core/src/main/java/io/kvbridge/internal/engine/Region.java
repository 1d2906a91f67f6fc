package io.kvbridge.internal.engine;

import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Memory, its registrations with pullers, and the rule that it is unmapped only when nothing uses it any more. */
final class Region implements Retirement.Withdrawable {
    private static final Logger LOG = LoggerFactory.getLogger(Region.class);
    private static final long REMEMBER_FAILURE_NANOS = TimeUnit.SECONDS.toNanos(60);

    /** One puller's registration: pending until it has either field. */
    static final class Entry {
        Puller.@Nullable Registration registration;

        @Nullable
        String failure;

        private final Set<Runnable> waiting = new LinkedHashSet<>();
    }

    final Memory memory;
    private final Engine engine;
    private final Device.@Nullable Allocation allocation;
    private final Map<Puller, Entry> entries = new LinkedHashMap<>();
    private final Map<PullRoute, byte[]> offeredOn = new LinkedHashMap<>();
    private final List<Runnable> whenWithdrawn = new ArrayList<>();
    /** Leases, staging windows, registrations under way, readers without proof, and one for not being withdrawn. */
    private int uses = 1;

    /** {@code allocation} is freed with the region; null for adopted memory. */
    Region(Engine engine, Memory memory, Device.@Nullable Allocation allocation) {
        this.engine = engine;
        this.memory = memory;
        this.allocation = allocation;
    }

    void use() {
        uses++;
    }

    void endUse() {
        if (--uses == 0) {
            unmap();
        }
    }

    /** The registration with a puller. If that is pending, {@code resume} runs once it is not. */
    Entry registration(Puller puller, Runnable resume) {
        Entry entry = entries.computeIfAbsent(puller, this::register);
        if (entry.registration == null && entry.failure == null) {
            entry.waiting.add(resume);
        }
        return entry;
    }

    private Entry register(Puller puller) {
        Entry entry = new Entry();
        use();
        engine.background(
                () -> puller.register(memory),
                registration -> {
                    entry.registration = registration;
                    registered(entry);
                },
                failure -> {
                    entry.failure = Result.describe(failure);
                    LOG.info("Registering {} memory failed: {}", memory.device().kind(), entry.failure);
                    engine.timers.timer(() -> entries.remove(puller)).set(REMEMBER_FAILURE_NANOS);
                    registered(entry);
                });
        return entry;
    }

    private void registered(Entry entry) {
        List<Runnable> waiting = List.copyOf(entry.waiting);
        entry.waiting.clear();
        waiting.forEach(Runnable::run);
        endUse();
    }

    /** Remembers that a peer has the key, so that it can be told when the memory goes. */
    void offered(PullRoute route, byte[] key) {
        if (offeredOn.put(route, key) == null) {
            offeredOn.keySet().removeIf(Route::isClosed);
        }
    }

    void whenWithdrawn(Runnable then) {
        whenWithdrawn.add(then);
    }

    @Override
    public void withdraw(Runnable then) {
        whenWithdrawn(then);
        endUse();
    }

    private void unmap() {
        offeredOn.forEach(PullRoute::forget);
        offeredOn.clear();
        List<Puller.Registration> registrations = entries.values().stream()
                .map(entry -> entry.registration)
                .filter(Objects::nonNull)
                .toList();
        entries.clear();
        engine.background(
                () -> {
                    registrations.forEach(Puller.Registration::close);
                    if (allocation != null) {
                        allocation.close();
                    }
                    return true;
                },
                _ -> whenWithdrawn.forEach(Runnable::run),
                failure -> LOG.error("Memory could not be withdrawn, and stays mapped", failure));
    }
}
