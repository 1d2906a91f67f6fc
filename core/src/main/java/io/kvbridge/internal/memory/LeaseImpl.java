package io.kvbridge.internal.memory;

import io.kvbridge.Lease;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Hold;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.op.Accessor;
import io.kvbridge.internal.op.Signal;
import io.kvbridge.internal.value.Result;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The API's handle on a hold. */
final class LeaseImpl implements Lease {
    private static final Accessor ENGINE = new Accessor() {
        @Override
        public void fail(Result cause) {
            // Only the engine can say that its write is over.
        }

        @Override
        public String status() {
            return "a write that the engine has declared, waiting for Writing.close()";
        }

        @Override
        public String toString() {
            return "the engine";
        }
    };

    private final PoolImpl pool;
    private final Hold<Accessor> hold;
    private final Signal<@Nullable Void> released;
    private final ViewImpl whole;

    /** Made beforehand, so that closing needs no heap. */
    private final Runnable close;

    LeaseImpl(PoolImpl pool, Hold<Accessor> hold, Signal<@Nullable Void> released) {
        this.pool = pool;
        this.hold = hold;
        this.released = released;
        close = hold::close;
        Indices planes = Indices.range(0, pool.blockBytes.length, pool.blockBytes.length, "plane");
        whole = new ViewImpl(pool, hold, new Footprint(hold.blocks(), planes, Stripes.WHOLE), null);
    }

    @Override
    public Pool pool() {
        return pool;
    }

    @Override
    public int[] blocks() {
        return hold.blocks().toArray();
    }

    @Override
    public View view() {
        return whole;
    }

    @Override
    public Writing writing(View view) {
        ViewImpl written = ViewImpl.of(pool.pools, view);
        if (!written.hold.equals(hold)) {
            throw new IllegalArgumentException("the view belongs to another lease");
        }
        Monitor monitor = pool.pools.monitor;
        return monitor.<Writing>call(() -> {
            Runnable settle = written.access(Access.Kind.DECLARED_WRITE, ENGINE)::settle;
            return () -> monitor.run(settle);
        });
    }

    @Override
    public CompletionStage<@Nullable Void> released() {
        return released.stage();
    }

    @Override
    public void close() {
        pool.pools.monitor.run(close);
    }

    @Override
    public String toString() {
        return "Lease" + hold.blocks();
    }
}
