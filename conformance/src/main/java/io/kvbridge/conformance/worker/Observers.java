package io.kvbridge.conformance.worker;

import io.kvbridge.Gate;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.View;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Callbacks and threads that note, inside the worker, what an operation or a lease did and when. */
final class Observers {
    private Observers() {}

    private static <T> Optional<T> now(CompletableFuture<T> future) {
        return future.isDone() ? Optional.of(future.join()) : Optional.empty();
    }

    static final class Latch implements WorkerApi.Latch {
        final CompletableFuture<Boolean> opened = new CompletableFuture<>();

        @Override
        public View guard(View view) {
            return view.after(Gate.of(opened));
        }

        @Override
        public void open() {
            opened.complete(true);
        }

        @Override
        public void fail() {
            opened.completeExceptionally(new IOException("the work behind the gate failed"));
        }
    }

    static final class Watch implements WorkerApi.Watch {
        private final CompletableFuture<Outcome> verdict;
        private final CompletableFuture<Outcome> settled;
        private final CompletableFuture<Outcome> quarantined;

        Watch(Operation operation) {
            verdict = operation.verdict().toCompletableFuture();
            settled = operation.settled().toCompletableFuture();
            quarantined = operation.quarantined().toCompletableFuture();
        }

        @Override
        public Optional<Outcome> verdict() {
            return now(verdict);
        }

        @Override
        public Optional<Outcome> settled() {
            return now(settled);
        }

        @Override
        public Optional<Outcome> quarantined() {
            return now(quarantined);
        }
    }

    static final class Reuse implements WorkerApi.Reuse {
        private final CompletableFuture<Integer> matched;
        private volatile long releasedNanos;

        Reuse(Lease lease, BlockContents contents, int expectedSeed, int markerSeed) {
            int[] blocks = lease.blocks();
            Pool pool = lease.pool();
            matched = lease.released()
                    .thenApply(_ -> {
                        releasedNanos = System.nanoTime();
                        try (Lease next = pool.claim(blocks);
                                Lease.Writing _ = next.writing(next.view())) {
                            return contents.replace(pool, blocks, expectedSeed, markerSeed);
                        } catch (IllegalStateException bridgeStopped) {
                            // An engine's allocator would reuse released blocks all the same.
                            return contents.replace(pool, blocks, expectedSeed, markerSeed);
                        }
                    })
                    .toCompletableFuture();
            lease.close();
        }

        @Override
        public boolean done() {
            return now(matched).isPresent();
        }

        @Override
        public int matchedAtRelease() {
            return now(matched).orElseThrow();
        }

        @Override
        public long releasedNanos() {
            return releasedNanos;
        }
    }

    static final class Notes implements WorkerApi.Notes {
        private final CompletableFuture<List<String>> texts;
        private volatile int matched;

        Notes(Grant grant, Supplier<Integer> matching) {
            texts = grant.notes()
                    .thenApply(notes -> {
                        matched = matching.get();
                        return notes;
                    })
                    .toCompletableFuture();
        }

        @Override
        public Optional<List<String>> texts() {
            return now(texts);
        }

        @Override
        public int matchedOnArrival() {
            return matched;
        }
    }

    static final class Waiter implements WorkerApi.Waiter {
        private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        private final Thread thread;
        private volatile boolean stayedInterrupted;

        Waiter(Operation operation, Thread.Builder builder) {
            thread = builder.start(() -> {
                try {
                    Outcome result = operation.await();
                    stayedInterrupted = Thread.currentThread().isInterrupted();
                    outcome.complete(result);
                } catch (RuntimeException e) {
                    outcome.completeExceptionally(e);
                }
            });
        }

        @Override
        public void interrupt() {
            thread.interrupt();
        }

        @Override
        public boolean done() {
            return outcome.isDone();
        }

        @Override
        public Outcome outcome() {
            return now(outcome).orElseThrow();
        }

        @Override
        public boolean stayedInterrupted() {
            return stayedInterrupted;
        }
    }
}
