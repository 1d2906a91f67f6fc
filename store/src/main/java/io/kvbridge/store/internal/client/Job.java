package io.kvbridge.store.internal.client;

import io.kvbridge.ConflictException;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.spi.Retry;
import io.kvbridge.store.internal.wire.Question;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One call of a client: the bridge's operations that it starts, and the step that follows each. Steps run one at
 * a time. The first failure gives the verdict, but only a cancel stops the rest. It has settled when no
 * operation is left.
 */
abstract class Job implements Operation {
    final Cluster cluster;
    private final long deadlineNanos;
    private final ReentrantLock lock = new ReentrantLock();
    private final Set<Step> pending = new LinkedHashSet<>();
    private final Set<String> paths = new LinkedHashSet<>();
    private final Announcement verdict = new Announcement();
    private final Announcement settled = new Announcement();
    private final Announcement quarantined = new Announcement();
    private final Runnable settle = this::settle;
    private long bytes;
    private boolean stopped;
    private Reason reason = Reason.NONE;
    private String detail = "";

    private record Result(Reason reason, String detail, String path, long bytes) implements Outcome {
        @Override
        public boolean succeeded() {
            return reason == Reason.NONE;
        }

        @Override
        public String toString() {
            return succeeded() ? "succeeded: " + bytes + " bytes over " + path : reason + ": " + detail;
        }
    }

    private static final class Step {
        final Operation operation;
        final Consumer<Outcome> next;
        boolean quarantined;

        Step(Operation operation, Consumer<Outcome> next) {
            this.operation = operation;
            this.next = next;
        }
    }

    Job(Cluster cluster, Duration timeout) {
        this.cluster = cluster;
        deadlineNanos =
                System.nanoTime() + Cluster.checked(timeout, "a timeout").toNanos();
    }

    /**
     * Runs when nothing could touch memory, before anybody hears of that, and again if the heap runs out. It may still
     * {@link #fail}.
     */
    void conclude() {}

    final Duration timeLeft() {
        return Duration.ofNanos(Math.max(1, deadlineNanos - System.nanoTime()));
    }

    /** How long a node may wait for a tier, and still be in time with its answer. */
    final Duration patience() {
        return Duration.ofNanos(answerTimeout().toNanos() * 3 / 4);
    }

    /** Whether a node that is still loading could answer another question in time. */
    final boolean hasTimeToAskAgain() {
        return timeLeft().compareTo(cluster.answerTimeout.dividedBy(4)) > 0;
    }

    private Duration answerTimeout() {
        return Duration.ofNanos(Math.min(timeLeft().toNanos(), cluster.answerTimeout.toNanos()));
    }

    final boolean stopped() {
        return stopped;
    }

    /** Runs work under the lock. Whatever it throws fails the job, and cancels its operations. */
    final void step(Runnable work) {
        lock.lock();
        try {
            work.run();
        } catch (RuntimeException | Error failure) {
            stopFor(failure);
        } finally {
            try {
                if (pending.isEmpty() && settled.outcome() == null && lock.getHoldCount() == 1) {
                    Retry.run(settle);
                }
            } finally {
                lock.unlock();
            }
        }
    }

    private void stopFor(Throwable failure) {
        Reason why = failure instanceof ConflictException
                ? Reason.CONFLICT
                : failure instanceof IllegalStateException ? Reason.CLOSED : Reason.REFUSED;
        // This much needs no heap, so the job cannot succeed even if none comes.
        stopped = true;
        reason = verdict.outcome() == null ? why : reason;
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                stop(
                        why,
                        why == Reason.REFUSED
                                ? "it could not go on: " + failure
                                : String.valueOf(failure.getMessage()));
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    private void settle() {
        try {
            conclude();
        } catch (RuntimeException failure) {
            stopFor(failure);
        }
        Outcome outcome = result();
        verdict.set(outcome);
        settled.set(outcome);
    }

    private Outcome result() {
        return new Result(reason, detail, paths.isEmpty() ? "none" : String.join(",", paths), bytes);
    }

    /** Within a step: gives the verdict, unless there is one. */
    final void fail(Reason why, String cause) {
        if (verdict.outcome() == null) {
            reason = why;
            detail = cause;
        }
        verdict.set(result());
    }

    private void stop(Reason why, String cause) {
        stopped = true;
        try {
            fail(why, cause);
        } finally {
            pending.forEach(step -> step.operation.cancel());
        }
    }

    /** Within a step: asks a node, and then takes a step with its answer, or with null if there is none. */
    final void ask(String address, Question question, Consumer<byte @Nullable []> next) {
        ask(address, question, answerTimeout(), next);
    }

    final void ask(String address, Question question, Duration timeout, Consumer<byte @Nullable []> next) {
        if (stopped) {
            next.accept(null);
            return;
        }
        Request request = cluster.send(address, question, timeout);
        join(request, outcome -> {
            blame(address, outcome);
            next.accept(request.replyBytes().orElse(null));
        });
    }

    /**
     * Within a step: opens a ticket, and takes a step once the transfer has settled. The caller then starts its
     * copies.
     */
    final Transfer open(String address, Ticket ticket, Consumer<Outcome> next) {
        Transfer transfer = cluster.bridge.open(ticket, cluster.copies.timeout(timeLeft()));
        Step joined = join(transfer, outcome -> {
            blame(address, outcome);
            if (outcome.succeeded()) {
                bytes += outcome.bytes();
                paths.addAll(List.of(outcome.path().split(",", -1)));
            }
            next.accept(outcome);
        });
        var _ = transfer.verdict().thenAccept(Retry.action(outcome -> {
            if (!outcome.succeeded()) {
                step(() -> blame(address, outcome));
            }
        }));
        var _ = transfer.quarantined().thenAccept(Retry.action(_ -> quarantine(joined)));
        return transfer;
    }

    private void blame(String address, Outcome outcome) {
        if (!outcome.succeeded()) {
            cluster.failed(address, outcome);
            fail(outcome.reason(), "the store's node " + address + ": " + outcome.detail());
        }
    }

    private Step join(Operation operation, Consumer<Outcome> next) {
        Step step = new Step(operation, next);
        Runnable listen = () -> {
            var _ = operation.settled().thenAccept(Retry.action(outcome -> take(step, outcome)));
        };
        pending.add(step);
        Retry.run(listen);
        return step;
    }

    private void take(Step step, Outcome outcome) {
        step(() -> {
            if (pending.remove(step)) {
                step.next.accept(outcome);
            }
        });
    }

    private void quarantine(Step step) {
        Runnable announce = () -> {
            step.quarantined = true;
            stop(Reason.PATH_FAILED, "a copy has no proof that it has stopped");
            quarantined.set(result());
        };
        step(() -> Retry.run(announce));
    }

    /**
     * The caller waits on the operations themselves and takes their steps, which saves waking two other threads for
     * each.
     */
    @Override
    public final Outcome await() {
        for (Step step = nextToAwait(); step != null; step = nextToAwait()) {
            try {
                Outcome outcome = step.operation.await();
                if (Thread.currentThread().isInterrupted()) {
                    cancel();
                }
                take(step, outcome);
            } catch (QuarantinedException e) {
                quarantine(step);
            }
        }
        return poll().orElseThrow(() -> new QuarantinedException(
                "a call to the store has no proof that it has stopped, so its blocks stay held"));
    }

    private @Nullable Step nextToAwait() {
        lock.lock();
        try {
            for (Step step : pending) {
                if (!step.quarantined) {
                    return step;
                }
            }
            return null;
        } finally {
            lock.unlock();
        }
    }

    @Override
    public final Optional<Outcome> poll() {
        return Optional.ofNullable(settled.outcome());
    }

    @Override
    public final CompletionStage<Outcome> settled() {
        return settled.stage();
    }

    @Override
    public final CompletionStage<Outcome> verdict() {
        return verdict.stage();
    }

    @Override
    public final CompletionStage<Outcome> quarantined() {
        return quarantined.stage();
    }

    @Override
    public final void cancel() {
        step(() -> {
            if (!pending.isEmpty()) {
                stop(Reason.CANCELLED, "the call to the store was cancelled");
            }
        });
    }
}
