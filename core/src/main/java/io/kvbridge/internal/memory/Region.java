package io.kvbridge.internal.memory;

import io.kvbridge.UnavailableException;
import io.kvbridge.fencing.Invariant;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.value.Result;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Memory, its registrations with pullers, and the rule that it is unmapped only when nothing uses it any more.
 */
public final class Region implements Retirement.Withdrawable {
    private static final long FIRST_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long MAX_BACKOFF_NANOS = TimeUnit.SECONDS.toNanos(60);

    /** A puller's registration, and what it says of itself. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    public record Registered(Puller.Registration registration, byte[] key, String method, String unreadable) {}

    /** Where the registration with one puller stands. It is pending while it has neither result. */
    public static final class Entry {
        private final Set<Runnable> waiting = new LinkedHashSet<>();
        private @Nullable Registered registered;
        private @Nullable String failure;
        private int failures;
        private long retryAtNanos;

        public @Nullable Registered registered() {
            return registered;
        }

        public @Nullable String failure() {
            return failure;
        }
    }

    /** A route on which a peer was given the memory's key. */
    public interface KeyHolder {
        boolean isClosed();

        /** Tells the peer that the memory is going. */
        void forget(byte[] key);
    }

    public final Memory memory;
    private final Monitor monitor;
    private final Workers workers;
    private final Device.@Nullable Allocation allocation;
    private final MemorySegment.Scope[] callersScopes;
    private final Map<Puller, Entry> entries = new LinkedHashMap<>();
    private final Map<KeyHolder, byte[]> keyHolders = new LinkedHashMap<>();
    private final List<Runnable> whenWithdrawn = new ArrayList<>();

    /**
     * Leases, staging windows, registrations under way, readers without proof, and one for not being withdrawn.
     */
    private int uses = 1;

    /** {@code allocation} is freed with the region. It is null for the caller's memory. */
    Region(Monitor monitor, Workers workers, Memory memory, Device.@Nullable Allocation allocation) {
        this.monitor = monitor;
        this.workers = workers;
        this.memory = memory;
        this.allocation = allocation;
        Set<MemorySegment.Scope> scopes = new HashSet<>();
        for (Memory.Area plane : memory.planes()) {
            if (allocation == null && plane.segment() != null) {
                scopes.add(plane.segment().scope());
            }
        }
        callersScopes = scopes.toArray(new MemorySegment.Scope[0]);
    }

    /** False if the caller has closed an arena that the memory lies in. Any thread may ask. */
    public boolean isAlive() {
        for (MemorySegment.Scope scope : callersScopes) {
            if (!scope.isAlive()) {
                return false;
            }
        }
        return true;
    }

    public void use() {
        Invariant.check(uses > 0, "memory is not used after it is unmapped");
        uses++;
    }

    public void endUse() {
        Invariant.check(uses > 0, "each use of memory ends once");
        if (--uses == 0) {
            unmap();
        }
    }

    /** The registration with a puller. If it is pending, {@code resume} runs once it is not. */
    public Entry registration(Puller puller, Runnable resume) {
        Entry entry = entries.get(puller);
        if (entry == null || (entry.failure != null && monitor.timers().nowNanos() >= entry.retryAtNanos)) {
            entry = entries.computeIfAbsent(puller, _ -> new Entry());
            register(puller, entry);
        }
        if (entry.registered == null && entry.failure == null) {
            entry.waiting.add(resume);
        }
        return entry;
    }

    private void register(Puller puller, Entry entry) {
        entry.failure = null;
        use();
        workers.setUp(
                () -> registerNow(puller),
                registered -> {
                    entry.registered = registered;
                    registrationEnded(entry);
                },
                failure -> {
                    entry.failure = Result.describe(failure);
                    monitor.log(
                            Level.INFO,
                            "Registering {} memory failed: {}",
                            memory.device().kind(),
                            entry.failure);
                    // The cause may be a passing shortage, so the first retries come soon.
                    long pauseNanos = failure instanceof UnavailableException
                            ? MAX_BACKOFF_NANOS
                            : Retries.backOffNanos(FIRST_BACKOFF_NANOS, MAX_BACKOFF_NANOS, entry.failures++);
                    entry.retryAtNanos = monitor.timers().nowNanos() + pauseNanos;
                    registrationEnded(entry);
                });
    }

    private Registered registerNow(Puller puller) throws IOException {
        if (allocation != null && allocation.lazy() && puller.pinsMemory()) {
            // Pinning would fault shared memory in as small pages, and keep them so.
            memory.spans().forEach(span -> allocation.back(span.address(), span.bytes()));
        }
        Puller.Registration registration = puller.register(memory);
        try {
            return new Registered(registration, registration.key(), registration.method(), registration.unreadable());
        } catch (Throwable e) {
            Retries.close(registration);
            throw e;
        }
    }

    private void registrationEnded(Entry entry) {
        List<Runnable> waiting = List.copyOf(entry.waiting);
        entry.waiting.clear();
        waiting.forEach(Runnable::run);
        endUse();
    }

    /** Remembers that a peer has the key, so that it can be told when the memory goes. */
    public void offered(KeyHolder holder, byte[] key) {
        if (keyHolders.put(holder, key) == null) {
            keyHolders.keySet().removeIf(KeyHolder::isClosed);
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
        keyHolders.forEach(KeyHolder::forget);
        keyHolders.clear();
        List<Runnable> closers = new ArrayList<>();
        for (Entry entry : entries.values()) {
            if (entry.registered != null) {
                closers.add(entry.registered.registration::close);
            }
        }
        entries.clear();
        if (allocation != null) {
            closers.add(allocation::close);
        }
        workers.cleanUp(closers, () -> whenWithdrawn.forEach(Runnable::run));
    }
}
