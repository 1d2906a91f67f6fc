package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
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
 */
abstract class OpenEnded implements Operation {
    private final ReadOnlyStage<Outcome> verdict = new ReadOnlyStage<>();
    private final ReadOnlyStage<Outcome> settled = new ReadOnlyStage<>();
    private final ReadOnlyStage<Outcome> quarantined = new ReadOnlyStage<>();
    private final CountDownLatch over = new CountDownLatch(1);

    private final Object lock = new Object();
    private final Set<Operation> members = new HashSet<>();
    /** The steps, members and gates that settlement waits for. */
    private int unfinished;

    private boolean sealed;
    private Outcome moved = AllOf.Result.failure(Reason.NONE, "");
    private @Nullable Outcome decided;
    private volatile @Nullable Outcome outcome;

    /** Runs once, when the verdict is known and before the members are cancelled. */
    void onVerdict(Outcome result) {}

    /** Runs once, when nothing is left that could touch memory, and before anybody hears of that. */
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
        } catch (Refusal refusal) {
            end(refusal.reason(), String.valueOf(refusal.getMessage()));
        } catch (IllegalStateException closed) {
            end(Reason.CLOSED, String.valueOf(closed.getMessage()));
        } catch (RuntimeException | Error unexpected) {
            end(Reason.REFUSED, "it could not go on: " + unexpected);
        } finally {
            finishOne();
        }
        return true;
    }

    /**
     * Within a step: makes an operation a member.
     *
     * @param required whether its failure is this operation's
     */
    final void join(Operation member, boolean required) {
        boolean late;
        synchronized (lock) {
            unfinished++;
            members.add(member);
            late = decided != null;
        }
        if (required) {
            var _ = member.verdict().thenAccept(this::endIfFailed);
        }
        var _ = member.quarantined().thenAccept(this::quarantine);
        var _ = member.settled().thenAccept(result -> {
            synchronized (lock) {
                members.remove(member);
                moved = result.succeeded() ? AllOf.sum(List.of(moved, result)) : moved;
            }
            if (required) {
                endIfFailed(result);
            }
            finishOne();
        });
        if (late) {
            member.cancel();
        }
    }

    /** Within a step: puts settlement off until the work behind the gates is over. */
    final void join(LayerGates gates) {
        synchronized (lock) {
            unfinished++;
        }
        gates.whenFinished(this::finishOne);
    }

    /** Within a step: says that no step follows. The operation succeeds once its members have settled. */
    final void seal() {
        synchronized (lock) {
            sealed = true;
        }
    }

    /** Gives the verdict, unless there is one. */
    final void end(Reason reason, String detail) {
        end(reason, detail, "none");
    }

    private void endIfFailed(Outcome result) {
        if (!result.succeeded()) {
            end(overdue() ? Reason.TIMED_OUT : result.reason(), result.detail(), result.path());
        }
    }

    private void end(Reason reason, String detail, String path) {
        Outcome result;
        List<Operation> running;
        synchronized (lock) {
            if (decided != null) {
                return;
            }
            result = new AllOf.Result(reason, detail, path.equals("none") ? moved.path() : path, moved.bytes());
            decided = result;
            unfinished++;
            running = List.copyOf(members);
        }
        try {
            onVerdict(result);
        } finally {
            running.forEach(Operation::cancel);
            publish(verdict, result);
            finishOne();
        }
    }

    private void quarantine(Outcome member) {
        endIfFailed(member);
        end(Reason.PATH_FAILED, "a copy has no proof that it has stopped");
        publish(quarantined, Objects.requireNonNull(decision()));
        over.countDown();
    }

    private void finishOne() {
        Outcome result;
        synchronized (lock) {
            if (--unfinished > 0 || (decided == null && !sealed)) {
                return;
            }
            result = decided;
        }
        if (result == null) {
            end(Reason.NONE, "");
            return;
        }
        try {
            onSettling(result);
        } finally {
            outcome = result;
            over.countDown();
            publish(settled, result);
        }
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
        return poll().orElseThrow(() ->
                new QuarantinedException(this + " has no proof that it has stopped, so its blocks stay held"));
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
