package io.kvbridge.kv;

import io.kvbridge.ConflictException;
import io.kvbridge.Grant;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.View;
import io.kvbridge.kv.PromptMessages.Ask;
import io.kvbridge.kv.PromptMessages.Done;
import io.kvbridge.kv.PromptMessages.Offer;
import io.kvbridge.kv.internal.TokenRange;
import io.kvbridge.spi.Retry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One parked prompt: its chunks, the decode ranks that wait for the next, and its deadline. */
final class Parking extends OpenEnded implements ParkedPrompt {
    final PromptKey key;

    private final KvCache cache;
    private final int tokens;
    private final Duration timeout;
    private final Consumer<Parking> whenDecided;
    private final Consumer<Parking> whenSettled;

    private final Runnable checkDeadline = this::checkDeadline;
    private final List<Chunk> chunks = new ArrayList<>();
    private final List<Waiter> waiting = new ArrayList<>();
    private final BitSet ranksDone = new BitSet();
    private long deadlineNanos;
    private CompletableFuture<Boolean> timer = new CompletableFuture<>();

    private record Chunk(Slots slots, int from, LayerGates gates) {
        int to() {
            return slots.chunk.to();
        }
    }

    private record Waiter(Ask ask, CompletableFuture<byte[]> answer) {}

    Parking(
            KvCache cache,
            PromptKey key,
            int tokens,
            Duration timeout,
            Consumer<Parking> whenDecided,
            Consumer<Parking> whenSettled) {
        this.cache = cache;
        this.key = key;
        this.tokens = Checks.tokens(tokens);
        this.timeout = Checks.timeout(timeout);
        this.whenDecided = whenDecided;
        this.whenSettled = whenSettled;
        renew();
    }

    synchronized void renew() {
        deadlineNanos = System.nanoTime() + timeout.toNanos();
    }

    /** Sleeps until the deadline, and again if that has moved meanwhile. */
    void watchDeadline() {
        Retry.run(checkDeadline);
    }

    private void checkDeadline() {
        synchronized (this) {
            long left = deadlineNanos - System.nanoTime();
            if (left > 0 && decision() == null) {
                timer = new CompletableFuture<Boolean>().completeOnTimeout(true, left, TimeUnit.NANOSECONDS);
                var _ = timer.thenRunAsync(this::watchDeadline, Thread::startVirtualThread);
                return;
            }
        }
        end(Reason.TIMED_OUT, this + " was neither fetched nor renewed within " + timeout.toMillis() + " ms");
    }

    @Override
    public void add(Slots soFar) {
        requireNext(soFar);
        LayerGates gates = soFar.takeGates();
        var _ = step(() -> {
            join(gates);
            List<Waiter> woken;
            synchronized (this) {
                requireNext(soFar);
                Chunk chunk = new Chunk(soFar, offeredTokens(), gates);
                Runnable keep = () -> chunks.add(chunk);
                soFar.holds.retain();
                Retry.run(keep);
                renew();
                woken = List.copyOf(waiting);
                waiting.clear();
            }
            // The leases outlive this prompt, unless their pool retires or the bridge closes.
            var _ = soFar.lease(0)
                    .released()
                    .thenAccept(Retry.action(_ -> end(Reason.CLOSED, "the pool of " + this + " has retired")));
            woken.forEach(this::serve);
        });
    }

    synchronized void requireNext(Slots soFar) {
        if (!soFar.cache.memories.equals(cache.memories)) {
            throw new IllegalArgumentException("the slots belong to another cache than the server's");
        }
        soFar.requireWholeTable();
        soFar.holds.requireOpen();
        int end = soFar.chunk.to();
        if (end <= offeredTokens() || soFar.tokens() > tokens) {
            throw new IllegalArgumentException("the next chunk must end after token " + offeredTokens()
                    + " and within the prompt's " + tokens + ", but ends at " + end + " of " + soFar.tokens());
        }
    }

    private int offeredTokens() {
        return chunks.isEmpty() ? 0 : chunks.getLast().to();
    }

    /** The answer comes once prefill has added the chunk. */
    CompletableFuture<byte[]> ask(Ask ask) {
        Waiter waiter = new Waiter(ask, new CompletableFuture<>());
        synchronized (this) {
            ranksDone.clear(ask.rank());
            renew();
        }
        serve(waiter);
        return waiter.answer();
    }

    private void serve(Waiter waiter) {
        boolean open = step(() -> {
            Chunk chunk = chunkOrWait(waiter);
            if (chunk != null) {
                grant(chunk, waiter);
            }
        });
        if (!open || decision() != null) {
            waiter.answer().completeExceptionally(gone());
        }
    }

    private synchronized @Nullable Chunk chunkOrWait(Waiter waiter) {
        for (Chunk chunk : chunks) {
            if (chunk.to() > waiter.ask().fromToken() || chunk.to() == tokens) {
                return chunk;
            }
        }
        waiting.removeIf(other -> other.answer().isDone());
        waiting.add(waiter);
        return null;
    }

    private void grant(Chunk chunk, Waiter waiter) {
        if (waiter.answer().isDone()) {
            return;
        }
        int from = Math.clamp(waiter.ask().fromToken(), chunk.from(), chunk.to());
        TokenRange range = new TokenRange(from, chunk.to(), chunk.to() == tokens);
        View[] parts =
                chunk.slots().parts(chunk.slots().offered(range, chunk.gates().any()), chunk.gates());
        try {
            Grant grant = cache.bridge.grantRead(Options.within(waiter.ask().timeout()), parts);
            join(grant, false);
            if (!waiter.answer().complete(new Offer(grant.ticket(), tokens, range).encode())) {
                grant.cancel();
            }
        } catch (ConflictException beingWritten) {
            waiter.answer()
                    .completeExceptionally(new Refusal(Reason.CONFLICT, String.valueOf(beingWritten.getMessage())));
        }
    }

    void done(Done done) {
        boolean all;
        synchronized (this) {
            ranksDone.set(done.rank());
            all = ranksDone.nextClearBit(0) >= done.ranks();
        }
        if (all) {
            end(Reason.NONE, "");
        }
    }

    /** What decode hears once the prompt has its verdict. */
    Refusal gone() {
        Outcome outcome = decision();
        String why = outcome == null || outcome.succeeded() ? "it has been fetched" : outcome.detail();
        return new Refusal(Reason.STALE_TICKET, "prefill no longer holds the prompt: " + why);
    }

    @Override
    void onVerdict(Outcome result) {
        List<Waiter> woken;
        synchronized (this) {
            timer.cancel(false);
            woken = List.copyOf(waiting);
        }
        whenDecided.accept(this);
        woken.forEach(waiter -> waiter.answer().completeExceptionally(gone()));
    }

    @Override
    void onSettling(Outcome result) {
        Iterator<Chunk> held;
        synchronized (this) {
            held = List.copyOf(chunks).iterator();
            chunks.clear();
            waiting.clear();
        }
        while (held.hasNext()) {
            held.next().slots().holds.release();
        }
        whenSettled.accept(this);
    }

    @Override
    public String toString() {
        return "the parked " + key;
    }
}
