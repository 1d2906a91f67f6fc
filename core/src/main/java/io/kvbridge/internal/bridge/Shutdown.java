package io.kvbridge.internal.bridge;

import io.kvbridge.QuarantinedException;
import io.kvbridge.internal.holder.DialedLinks;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.op.Op;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.owner.AcceptedLinks;
import io.kvbridge.internal.route.LinkServices;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Closes a bridge, one stage after another. If a stage throws for lack of heap, the next call goes on from
 * there.
 */
final class Shutdown {
    private static final long MAX_LINGER_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long LEAST_THREAD_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final LinkServices services;
    private final Monitor monitor;
    private final Operations operations;
    private final DialedLinks dialed;
    private final AcceptedLinks accepted;
    private final ReentrantLock closing = new ReentrantLock();
    private final ArrayDeque<Runnable> stages = new ArrayDeque<>(List.of(
            this::failOperations, this::awaitSettlement, this::closeLinks, this::stopThreads, this::closeTransports));
    private List<Runnable> transportClosers = List.of();

    Shutdown(LinkServices services, Operations operations, DialedLinks dialed, AcceptedLinks accepted) {
        this.services = services;
        this.operations = operations;
        this.dialed = dialed;
        this.accepted = accepted;
        monitor = operations.monitor;
    }

    void run() {
        if (closing.isHeldByCurrentThread()) {
            // A callback that closing has set off is closing too.
            return;
        }
        boolean interrupted = Thread.interrupted();
        closing.lock();
        try {
            for (; !stages.isEmpty(); stages.remove()) {
                stages.element().run();
            }
        } finally {
            closing.unlock();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** The links stay open, so that readers can still say that they have stopped. */
    private void failOperations() {
        monitor.runNow(() -> {
            operations.beginClose();
            services.pools().retireAll();
        });
    }

    private void awaitSettlement() {
        for (Op operation : monitor.read(operations::unsettled)) {
            try {
                operation.await();
            } catch (QuarantinedException reported) {
                // The hook has heard, and the memory stays mapped.
            }
        }
    }

    private void closeLinks() {
        // A writer whose bytes are all in may not have heard so yet, and would take a closed link for a failure.
        long lingerNanos = Math.min(services.settings().graceNanos, MAX_LINGER_NANOS);
        operations.waitFor(() -> !accepted.anyAdmitted() && !dialed.anyConnecting(), lingerNanos);
        monitor.runNow(() -> {
            dialed.closeAll();
            accepted.closeAll();
        });
        // A source that never hears that this side's reads have stopped would quarantine its memory.
        operations.waitFor(() -> !dialed.anyEnding() && !accepted.anyHolderWaits(), MAX_LINGER_NANOS);
    }

    private void stopThreads() {
        services.platform().stop(Math.max(services.settings().drainNanos, LEAST_THREAD_WAIT_NANOS));
        monitor.endTimers();
    }

    /** While anything is quarantined the transports stay, so that a late proof can still come and free it. */
    private void closeTransports() {
        monitor.runNow(() -> {
            List<Runnable> closers = services.paths().close();
            if (operations.healthy()) {
                transportClosers = closers;
            } else {
                operations.whenHealthy(() -> services.platform().workers().cleanUp(closers, () -> {}));
            }
        });
        for (Runnable closer : transportClosers) {
            Retries.insist(closer);
        }
    }
}
