package io.kvbridge.internal.engine;

import io.kvbridge.ConflictException;
import io.kvbridge.Gate;
import io.kvbridge.View;
import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Footprint;
import io.kvbridge.fencing.Hold;
import io.kvbridge.fencing.Indices;
import io.kvbridge.fencing.Refusal;
import io.kvbridge.fencing.Stripes;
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
final class ViewImpl extends Selection<View> implements View {
    final PoolImpl pool;
    final Hold hold;
    final @Nullable StageGate gate;

    ViewImpl(PoolImpl pool, Hold hold, Footprint footprint, @Nullable StageGate gate) {
        super(footprint, pool.blockBytes);
        this.pool = pool;
        this.hold = hold;
        this.gate = gate;
    }

    static ViewImpl of(Engine engine, View view) {
        if (view instanceof ViewImpl own && own.pool.engine.equals(engine)) {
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

    Access access(Access.Kind kind, Object owner) {
        try {
            return hold.access(footprint(), kind, gate != null && kind != Access.Kind.DECLARED_WRITE, owner);
        } catch (Refusal refusal) {
            throw new ConflictException(Result.describe(refusal));
        }
    }

    Runs runs() {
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
