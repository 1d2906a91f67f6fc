package io.kvbridge.internal.memory;

import io.kvbridge.ConflictException;
import io.kvbridge.Gate;
import io.kvbridge.View;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Hold;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Refusal;
import io.kvbridge.fencing.Stripes;
import io.kvbridge.internal.lock.Refusals;
import io.kvbridge.internal.op.Accessor;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Selection;
import io.kvbridge.internal.value.StageGate;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Runs;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A footprint in a lease's pool, and the gate before it. Immutable. */
public final class ViewImpl extends Selection<View> implements View {
    final PoolImpl pool;
    final Hold<Accessor> hold;
    final @Nullable StageGate gate;

    ViewImpl(PoolImpl pool, Hold<Accessor> hold, Footprint footprint, @Nullable StageGate gate) {
        super(footprint, pool.blockBytes);
        this.pool = pool;
        this.hold = hold;
        this.gate = gate;
    }

    /** Throws {@link IllegalArgumentException} unless the view is of one of these pools. */
    public static ViewImpl of(Pools pools, View view) {
        if (view instanceof ViewImpl own && own.pool.pools.equals(pools)) {
            return own;
        }
        throw new IllegalArgumentException("the view " + view + " is not of one of this bridge's pools");
    }

    @Override
    protected View with(Footprint narrowed, long[] samePlaneBytes) {
        return new ViewImpl(pool, hold, narrowed, gate);
    }

    @Override
    public View after(Gate next) {
        return new ViewImpl(pool, hold, footprint(), (StageGate) Objects.requireNonNull(next));
    }

    Access<Accessor> access(Access.Kind kind, Accessor owner) {
        if (hold.closed()) {
            throw Refusals.wrongState("the lease is closed, or its pool has retired; start operations before that");
        }
        try {
            return hold.access(footprint(), kind, gate != null && kind != Access.Kind.DECLARED_WRITE, owner);
        } catch (Refusal refusal) {
            throw new ConflictException(Result.describe(refusal));
        }
    }

    public Region region() {
        return pool.region;
    }

    public Runs runs() {
        Memory memory = pool.region.memory;
        Indices planes = footprint().planes();
        List<Memory.Area> areas = planes.array() == null
                ? memory.planes().subList(planes.first(), planes.first() + planes.size())
                : Arrays.stream(planes.toArray()).mapToObj(memory.planes()::get).toList();
        Stripes bytes = footprint().bytes();
        Runs.Pattern pattern = bytes.isWhole()
                ? null
                : new Runs.Pattern(bytes.offset(), bytes.length(), bytes.stride(), bytes.count());
        Indices blocks = footprint().blocks();
        return new Runs(memory, areas, Objects.requireNonNull(blocks.array()), blocks.first(), blocks.size(), pattern);
    }
}
