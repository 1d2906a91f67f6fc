package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.spi.Retry;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * An operation that starts others as it goes. It takes steps until it has a verdict, which cancels its members. It has
 * settled once every step has returned and every member has settled.
 *
 * <pre>
 * open --end, or sealed with nothing left--> decided --the last step or member is over--> settled
 * </pre>
 *
 * <p>Its bookkeeping waits for heap. If none comes, something stays unfinished, so it neither succeeds nor settles.
 */
abstract class OpenEnded implements Operation {
    private final ReadOnlyStage<Outcome> verdict = new ReadOnlyStage<>();
    private final ReadOnlyStage<Outcome> settled = new ReadOnlyStage<>();
    private final ReadOnlyStage<Outcome> quarantined = new ReadOnlyStage<>();
    private final CountDownLatch over = new CountDownLatch(1);

    // Made now, since they run when the heap may be full.
    private final Runnable succeed = () -> end(Reason.NONE, "");
    private final Runnable settle = this::settle;

    private final Object lock = new Object();
    private final Set<Operation> members = new HashSet<>();
    /** The steps, members and gates that settlement waits for. */
    private int unfinished;

    private boolean sealed;
    private Outcome moved = AllOf.Result.failure(Reason.NONE, "");
    private @Nullable Outcome decided;
    private volatile @Nullable Outcome outcome;

    /** Runs when the verdict is known and before the members are cancelled, and again if it runs out of heap. */
    void onVerdict(Outcome result) {}

    /** Runs when nothing could touch memory, before anybody hears of that, and again if it runs out of heap. */
    void onSettling(Outcome result) {}

    /** Whether the operation's own deadline has passed. A member's failure then counts as a timeout. */
    boolean overdue() {
        return false;
    }

    /** Runs work that may {@link #join} members, unless there is a verdict. Whatever it throws fails the operation. */
    final boolean step(Runnable work) {
        synchronized (lock) {
            if (decided != null) {
                return false;
            }
            unfinished++;
        }
        try {
            work.run();
        } catch (RuntimeException | Error failure) {
            endWith(failure);
        }
        finishOne();
        return true;
    }

    private void endWith(Throwable failure) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                if (failure instanceof Refusal refusal) {
                    end(refusal.reason(), String.valueOf(refusal.getMessage()));
                } else if (failure instanceof IllegalStateException) {
                    end(Reason.CLOSED, String.valueOf(failure.getMessage()));
                } else {
                    end(Reason.REFUSED, "it could not go on: " + failure);
                }
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    /** Within a step: runs work that joins copies which have started already, and again if it runs out of heap. */
    final void joinStarted(Runnable joining) {
        startOne();
        Retry.run(joining);
        finishOne();
    }

    /**
     * Within a step: makes an operation a member.
     *
     * @param required whether its failure is this operation's
     */
    final void join(Operation member, boolean required) {
        startOne();
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                watch(member, required);
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    /** All but the last statement may be repeated. */
    private void watch(Operation member, boolean required) {
        synchronized (lock) {
            members.add(member);
        }
        if (decision() != null) {
            member.cancel();
        }
        if (required) {
            var _ = member.verdict().thenAccept(Retry.action(this::endIfFailed));
        }
        var _ = member.quarantined().thenAccept(Retry.action(this::quarantine));
        var _ = member.settled().thenAccept(Retry.action(result -> {
            if (required) {
                endIfFailed(result);
            }
            synchronized (lock) {
                moved = result.succeeded() ? AllOf.sum(List.of(moved, result)) : moved;
                members.remove(member);
            }
            finishOne();
        }));
    }

    /** Within a step: puts settlement off until the work behind the gates is over. */
    final void join(LayerGates gates) {
        startOne();
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                gates.whenFinished(this::finishOne);
                return;
            } catch (OutOfMemoryError e) {
                Retry.pauseOrThrow(startNanos, e);
            }
        }
    }

    /** Within a step: says that no step follows. The operation succeeds once its members have settled. */
    final void seal() {
        synchronized (lock) {
            sealed = true;
        }
    }

    /** Gives the verdict, unless there is one. It may run out of heap before it has changed anything. */
    final void end(Reason reason, String detail) {
        end(reason, detail, "none");
    }

    private void endIfFailed(Outcome result) {
        if (!result.succeeded()) {
            end(overdue() ? Reason.TIMED_OUT : result.reason(), result.detail(), result.path());
        }
    }

    private void end(Reason reason, String detail, String path) {
        Runnable react;
        Runnable announce;
        synchronized (lock) {
            if (decided != null) {
                return;
            }
            Outcome result = new AllOf.Result(reason, detail, path.equals("none") ? moved.path() : path, moved.bytes());
            List<Operation> running = List.copyOf(members);
            react = () -> onVerdict(result);
            announce = () -> {
                running.forEach(Operation::cancel);
                publish(verdict, result);
            };
            decided = result;
            unfinished++;
        }
        try {
            Retry.run(react);
        } finally {
            Retry.run(announce);
            finishOne();
        }
    }

    private void quarantine(Outcome member) {
        endIfFailed(member);
        end(Reason.PATH_FAILED, "a copy has no proof that it has stopped");
        publish(quarantined, Objects.requireNonNull(decision()));
        over.countDown();
    }

    private void startOne() {
        synchronized (lock) {
            unfinished++;
        }
    }

    private void finishOne() {
        Runnable next;
        synchronized (lock) {
            if (--unfinished > 0 || (decided == null && !sealed)) {
                return;
            }
            next = decided == null ? succeed : settle;
        }
        Retry.run(next);
    }

    private void settle() {
        Outcome result = Objects.requireNonNull(decision());
        if (outcome == null) {
            onSettling(result);
            outcome = result;
            over.countDown();
        }
        publish(settled, result);
    }

    /** A caller's action may block, so it never runs on the thread that takes this operation's steps. */
    private static void publish(ReadOnlyStage<Outcome> stage, Outcome result) {
        Thread.startVirtualThread(() -> stage.set(result));
    }

    final @Nullable Outcome decision() {
        synchronized (lock) {
            return decided;
        }
    }

    @Override
    public final Optional<Outcome> poll() {
        return Optional.ofNullable(outcome);
    }

    @Override
    public final Outcome await() {
        boolean interrupted = false;
        while (over.getCount() > 0) {
            try {
                over.await();
            } catch (InterruptedException e) {
                interrupted = true;
                cancel();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        Outcome result = outcome;
        if (result == null) {
            throw new QuarantinedException(this + " has no proof that it has stopped, so its blocks stay held");
        }
        return result;
    }

    @Override
    public final CompletionStage<Outcome> settled() {
        return settled;
    }

    @Override
    public final CompletionStage<Outcome> verdict() {
        return verdict;
    }

    @Override
    public final CompletionStage<Outcome> quarantined() {
        return quarantined;
    }

    @Override
    public final void cancel() {
        end(Reason.CANCELLED, this + " was cancelled");
    }
}
