package io.kvbridge.store.s3;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;

/**
 * A node's buffer while the tier has it. Whichever step gives it back first decides, so a step can fail all that
 * are left.
 */
final class Lent {
    private final EntryBuffer buffer;
    private final AtomicBoolean ended = new AtomicBoolean();

    Lent(EntryBuffer buffer) {
        this.buffer = buffer;
    }

    static List<Entry> entries(List<Lent> buffers) {
        return buffers.stream().map(Lent::entry).toList();
    }

    /** Cuts a list into runs. The test is given the run so far and the next item. */
    static <T> List<List<T>> runs(List<T> items, BiPredicate<List<T>, T> belongs) {
        List<List<T>> runs = new ArrayList<>();
        for (T item : items) {
            if (runs.isEmpty() || !belongs.test(runs.getLast(), item)) {
                runs.add(new ArrayList<>());
            }
            runs.getLast().add(item);
        }
        return runs;
    }

    Entry entry() {
        return buffer.entry();
    }

    MemorySegment memory() {
        return buffer.memory();
    }

    boolean isEnded() {
        return ended.get();
    }

    void end(boolean whole) {
        if (!ended.getAndSet(true)) {
            buffer.end(whole);
        }
    }
}
