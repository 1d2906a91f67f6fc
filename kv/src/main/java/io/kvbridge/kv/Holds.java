package io.kvbridge.kv;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The leases of one request, which all forms of its {@link Slots} share. They close once the engine has closed the
 * slots and nothing else needs them: no gate is pending, and no parked prompt or fetch may start another operation.
 */
final class Holds {
    /** For each group, the request's own blocks. */
    final List<Lease> own;
    /** For each group, the position in its block table of the first of those. */
    final List<Integer> firstOwn;
    /** The resident prefix, which comes before the request's own blocks of full attention. */
    final @Nullable Lease shared;

    final @Nullable Lease checkpoint;
    final List<Operation> restores;

    private final List<Lease> all;
    private int users = 1;
    private boolean closed;
    private @Nullable ReadOnlyStage<@Nullable Void> released;

    Holds(
            List<Lease> own,
            List<Integer> firstOwn,
            @Nullable Lease shared,
            @Nullable Lease checkpoint,
            List<Lease> all,
            List<Operation> restores) {
        this.own = List.copyOf(own);
        this.firstOwn = List.copyOf(firstOwn);
        this.shared = shared;
        this.checkpoint = checkpoint;
        this.all = List.copyOf(all);
        this.restores = List.copyOf(restores);
    }

    synchronized void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the slots are closed; start every operation before closing them");
        }
    }

    /** Keeps the leases open until a matching {@link #release}. */
    synchronized void retain() {
        requireOpen();
        users++;
    }

    void release() {
        synchronized (this) {
            if (--users > 0) {
                return;
            }
        }
        // By index, which needs no heap.
        for (int i = 0; i < all.size(); i++) {
            all.get(i).close();
        }
    }

    void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
        }
        release();
    }

    synchronized ReadOnlyStage<@Nullable Void> released() {
        if (released == null) {
            ReadOnlyStage<@Nullable Void> stage = new ReadOnlyStage<>();
            AtomicInteger left = new AtomicInteger(all.size());
            for (Lease lease : all) {
                var _ = lease.released().thenRun(() -> {
                    if (left.decrementAndGet() == 0) {
                        stage.set(null);
                    }
                });
            }
            released = stage;
        }
        return released;
    }
}
