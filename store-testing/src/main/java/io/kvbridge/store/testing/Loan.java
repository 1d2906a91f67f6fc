package io.kvbridge.store.testing;

import io.kvbridge.store.spi.Entry;
import io.kvbridge.store.spi.EntryBuffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Stands in for a node: lends a tier one buffer, and checks how it comes back. */
public final class Loan implements EntryBuffer {
    private final Entry entry;
    private final MemorySegment memory;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile boolean endedTwice;

    public Loan(Entry entry, MemorySegment memory) {
        this.entry = entry;
        this.memory = memory;
    }

    /** A buffer of zeros. It is aligned only where a node's is. */
    public static Loan empty(Entry entry) {
        long skew = entry.bytes() % 4096 == 0 ? 0 : 1;
        return new Loan(
                entry, Arena.ofAuto().allocate(entry.bytes() + skew, 4096).asSlice(skew));
    }

    /** A buffer with the entry's bytes. */
    public static Loan filled(Entry entry) {
        Loan loan = empty(entry);
        loan.memory.copyFrom(Entries.bytesOf(entry));
        return loan;
    }

    @Override
    public Entry entry() {
        return entry;
    }

    @Override
    public MemorySegment memory() {
        return memory;
    }

    @Override
    public void end(boolean whole) {
        if (!ended.complete(whole)) {
            endedTwice = true;
        }
    }

    public boolean isEnded() {
        return ended.isDone();
    }

    /** Waits for the buffer, and says whether it came back whole. */
    public boolean whole() {
        boolean whole = ended.copy().orTimeout(2, TimeUnit.MINUTES).join();
        if (endedTwice) {
            throw new AssertionError("the buffer of " + entry + " was given back twice");
        }
        return whole;
    }

    /** As {@link #whole}, and fails if a read that claims to be whole has a wrong byte. */
    public boolean hit() {
        boolean whole = whole();
        if (whole && memory.mismatch(Entries.bytesOf(entry)) != -1) {
            throw new AssertionError("a hit has wrong bytes: " + entry);
        }
        return whole;
    }
}
