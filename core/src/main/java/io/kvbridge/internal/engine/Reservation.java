package io.kvbridge.internal.engine;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Access;
import io.kvbridge.internal.io.Monitor;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.StageGate;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** An operation's access to one view, and the wait for that view's gate. */
final class Reservation {
    final ViewImpl view;
    private final Op operation;
    private final Access access;
    private final Set<Runnable> waiting = new LinkedHashSet<>();

    Reservation(Op operation, ViewImpl view, Access access) {
        this.operation = operation;
        this.view = view;
        this.access = access;
    }

    /** Starts to watch the gate. Call it once nothing can refuse the operation any more. */
    void watchGate() {
        StageGate gate = view.gate;
        if (gate == null) {
            return;
        }
        Monitor monitor = operation.engine.monitor;
        CompletionStage<?> stopped = gate.stopped();
        if (stopped != null) {
            // The GPU may still be working on these very blocks.
            operation.owe();
            var _ = stopped.whenComplete((_, _) -> monitor.run(operation::prove));
        }
        var _ = gate.opened().whenComplete((_, failure) -> monitor.run(() -> gateEnded(failure)));
    }

    private void gateEnded(@Nullable Throwable failure) {
        if (failure == null) {
            access.open(this::release);
            return;
        }
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        operation.fail(
                Result.failure(Reason.GATE_FAILED, "a gate failed: " + Result.printable(Result.describe(cause))));
    }

    private void release() {
        List<Runnable> ready = List.copyOf(waiting);
        waiting.clear();
        ready.forEach(Runnable::run);
    }

    boolean isOpen() {
        return !access.gated();
    }

    void whenOpen(Runnable then) {
        if (isOpen()) {
            then.run();
        } else {
            waiting.add(then);
        }
    }

    void forget(Runnable then) {
        waiting.remove(then);
    }
}
