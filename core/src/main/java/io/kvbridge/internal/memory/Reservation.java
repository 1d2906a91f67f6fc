package io.kvbridge.internal.memory;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Access;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.op.Accessor;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.StageGate;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An operation's access to one view, and the wait for that view's gate. */
public final class Reservation {
    public final ViewImpl view;
    private final Op operation;
    private final Access<Accessor> access;
    private final Set<Runnable> waiting = new LinkedHashSet<>();
    private volatile @Nullable Throwable gateFailure;
    private boolean gateEnded;
    private boolean awaitsGpu;

    /** Records the access. If the ledger refuses it, this undoes the operation's other accesses, and throws. */
    public Reservation(Op operation, ViewImpl view, boolean writes) {
        this.operation = operation;
        this.view = view;
        try {
            access = view.access(writes ? Access.Kind.WRITE : Access.Kind.READ, operation);
        } catch (IllegalStateException refused) {
            operation.releaseAccesses();
            throw refused;
        }
        operation.keep(access);
    }

    /** Starts to watch the gate. Call it once nothing can refuse the operation any more. */
    public void watchGate() {
        StageGate gate = view.gate;
        if (gate == null) {
            return;
        }
        CompletionStage<?> stopped = gate.stopped();
        if (stopped != null) {
            // The GPU may still be working on these very blocks.
            awaitsGpu = true;
            operation.retain();
            watch(stopped, _ -> {}, this::gpuStopped);
        }
        watch(gate.opened(), failure -> gateFailure = failure, this::gateEnded);
    }

    /** The stage may be of the user's own class, so it is called without the lock. Its action needs no heap. */
    private void watch(CompletionStage<?> stage, Consumer<@Nullable Throwable> note, Runnable step) {
        Monitor monitor = view.pool.pools.monitor;
        monitor.afterwards(() -> {
            var _ = stage.whenComplete((_, failure) -> {
                note.accept(failure);
                monitor.run(step);
            });
        });
    }

    private void gpuStopped() {
        if (awaitsGpu) {
            awaitsGpu = false;
            operation.release();
        }
    }

    private void gateEnded() {
        if (gateEnded) {
            return;
        }
        gateEnded = true;
        Throwable failure = gateFailure;
        if (failure == null) {
            access.open(this::resumeWaiting);
            return;
        }
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        operation.fail(
                Result.failure(Reason.GATE_FAILED, "a gate failed: " + Result.printable(Result.describe(cause))));
    }

    private void resumeWaiting() {
        List<Runnable> ready = List.copyOf(waiting);
        waiting.clear();
        ready.forEach(Runnable::run);
    }

    /** True too if the view has no gate. */
    public boolean gateIsOpen() {
        return !access.gated();
    }

    public void whenGateOpens(Runnable then) {
        if (gateIsOpen()) {
            then.run();
        } else {
            waiting.add(then);
        }
    }

    public void forget(Runnable then) {
        waiting.remove(then);
    }
}
