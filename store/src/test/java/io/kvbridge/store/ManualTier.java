package io.kvbridge.store;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import io.kvbridge.store.spi.TierDriver;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

/**
 * A tier in the heap, whose reads and writes a test can hold back and spoil. It is a test double, and no disk.
 */
final class ManualTier implements TierDriver {
    final Map<Entry, byte[]> stored = new ConcurrentHashMap<>();
    volatile boolean paused;
    volatile boolean failing;

    /** Runs when a removal has begun, and before it takes effect. */
    volatile Runnable duringRemoval = () -> {};

    private final Queue<Runnable> heldBack = new ConcurrentLinkedQueue<>();

    void awaitHeldBack(int count) {
        TestClient.eventually(
                () -> heldBack.size() >= count, () -> "only " + heldBack.size() + " reads and writes have begun");
    }

    void resume() {
        paused = false;
        for (Runnable next = heldBack.poll(); next != null; next = heldBack.poll()) {
            next.run();
        }
    }

    private void start(Runnable work) {
        heldBack.add(work);
        if (!paused) {
            resume();
        }
    }

    @Override
    public BitSet find(List<Entry> entries) {
        BitSet found = new BitSet();
        IntStream.range(0, entries.size())
                .filter(i -> stored.containsKey(entries.get(i)))
                .forEach(found::set);
        return found;
    }

    /** A read that fails has still written half of its buffer. */
    @Override
    public void read(List<EntryBuffer> buffers) {
        buffers.forEach(buffer -> start(() -> {
            byte[] bytes = stored.get(buffer.entry());
            boolean whole = bytes != null && !failing;
            if (bytes != null) {
                buffer.memory()
                        .fill((byte) 0)
                        .copyFrom(MemorySegment.ofArray(bytes).asSlice(0, whole ? bytes.length : bytes.length / 2));
            }
            buffer.end(whole);
        }));
    }

    @Override
    public void write(List<EntryBuffer> buffers) {
        buffers.forEach(buffer -> start(() -> {
            boolean whole = !failing;
            if (whole) {
                stored.put(buffer.entry(), buffer.memory().toArray(ValueLayout.JAVA_BYTE));
            }
            buffer.end(whole);
        }));
    }

    @Override
    public boolean remove(List<Entry> entries) {
        duringRemoval.run();
        entries.forEach(stored::remove);
        return !failing;
    }

    @Override
    public boolean shared() {
        return false;
    }

    @Override
    public Iterator<Entry> entries() {
        return stored.keySet().iterator();
    }

    @Override
    public SortedMap<String, Long> figures() {
        return new TreeMap<>(Map.of("entries", (long) stored.size()));
    }

    @Override
    public String name() {
        return "disk";
    }

    @Override
    public void close() {
        failing = true;
        resume();
    }
}
