package io.kvbridge.internal.engine;

import io.kvbridge.Lease;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Hold;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Stripes;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The API's handle on a hold. */
final class LeaseImpl implements Lease {
    private final PoolImpl pool;
    private final Hold hold;
    private final Signal<@Nullable Void> released;
    private final ViewImpl whole;

    LeaseImpl(PoolImpl pool, Hold hold, Signal<@Nullable Void> released) {
        this.pool = pool;
        this.hold = hold;
        this.released = released;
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
        ViewImpl written = ViewImpl.of(pool.engine, view);
        if (!written.hold.equals(hold)) {
            throw new IllegalArgumentException("the view belongs to another lease");
        }
        Access access = pool.engine.monitor.call(() -> written.access(Access.Kind.DECLARED_WRITE, "the engine"));
        return () -> pool.engine.monitor.run(access::settle);
    }

    @Override
    public CompletionStage<@Nullable Void> released() {
        return released.stage();
    }

    @Override
    public void close() {
        pool.engine.monitor.run(hold::close);
    }

    @Override
    public String toString() {
        return "Lease" + hold.blocks();
    }
}
