package io.kvbridge.gpu.driver;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Frees native objects in the reverse order of their making, whether or not the making was finished. */
public final class Undo implements AutoCloseable {
    private static final Shortage.Step<Step, IOException> RUN = Step::run;
    private @Nullable Entry last;

    /** Frees one object. It is run again if it runs out of memory. */
    public interface Step {
        void run() throws IOException;
    }

    /** Makes a native object. Once that exists, it must not fail. */
    public interface Maker<T> {
        T make() throws IOException;
    }

    /** Frees what a {@link Maker} made. */
    public interface Free<T> {
        void free(T made) throws IOException;
    }

    /** A {@link Maker} of memory. */
    public interface Allocator {
        long allocate() throws IOException;
    }

    /** Frees what an {@link Allocator} gave. */
    public interface FreeAddress {
        void free(long address) throws IOException;
    }

    private static final class Entry {
        final Step step;

        @Nullable
        Entry earlier;

        Entry(Step step) {
            this.step = step;
        }
    }

    /** This needs memory, so an object that exists already may leak. {@link #make} does not have that gap. */
    public void add(Step step) {
        push(new Entry(step));
    }

    /** Makes an object, having first set aside the memory that it takes to remember it. */
    public <T> T make(Maker<T> maker, Free<T> free) throws IOException {
        AtomicReference<T> holder = new AtomicReference<>();
        Entry entry = new Entry(() -> free.free(Objects.requireNonNull(holder.get())));
        T made = maker.make();
        holder.set(made);
        push(entry);
        return made;
    }

    /** As {@link #make}, for an address. */
    public long allocate(Allocator allocator, FreeAddress free) throws IOException {
        long[] address = new long[1];
        Entry entry = new Entry(() -> free.free(address[0]));
        address[0] = allocator.allocate();
        push(entry);
        return address[0];
    }

    /** Moves the steps to a new owner, so that closing this one does nothing. */
    public Undo keep() {
        Undo owner = new Undo();
        owner.last = last;
        last = null;
        return owner;
    }

    /** Runs every step, and then throws the first failure. */
    @Override
    public void close() throws IOException {
        IOException first = null;
        for (; last != null; last = last.earlier) {
            try {
                Shortage.outlast(last.step, RUN);
            } catch (IOException e) {
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    private void push(Entry entry) {
        entry.earlier = last;
        last = entry;
    }
}
