package io.kvbridge.internal.memory;

import io.kvbridge.fencing.Access;
import io.kvbridge.fencing.Hold;
import io.kvbridge.internal.observe.Outline;
import io.kvbridge.internal.op.Accessor;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Says in words who holds a pool's blocks, and what each holder waits for. */
record PoolDump(Outline out) {
    void block(PoolImpl pool, int block) {
        List<Hold<Accessor>> holds = pool.ledger.holds().stream()
                .filter(hold -> hold.blocks().contains(block))
                .toList();
        out.line(0, "block " + block + " of " + pool + (holds.isEmpty() ? " is free" : " is held by"));
        // The lease's operations on its other blocks keep this one held too, so they are all shown.
        out.list(1, "leases", holds, this::lease);
    }

    void pool(PoolImpl pool) {
        out.line(0, pool + ": " + pool.ledger.heldBlocks() + " blocks held" + (pool.retiring() ? ", retiring" : ""));
        // Closed leases come first, because one that is still there is what people look for.
        List<Hold<Accessor>> holds = pool.ledger.holds().stream()
                .sorted(Comparator.comparing(hold -> !hold.closed()))
                .toList();
        out.list(1, "leases", holds, this::lease);
    }

    private void lease(Hold<Accessor> hold) {
        out.line(
                1,
                (hold.closed() ? "a closed lease on " : "an open lease on ") + hold.blocks() + ", waiting for "
                        + (hold.closed() ? "its operations to settle" : "close()"));
        Map<Accessor, List<Access<Accessor>>> byOwner = hold.accesses().stream()
                .collect(Collectors.groupingBy(Access::owner, LinkedHashMap::new, Collectors.toList()));
        out.list(2, "operations", List.copyOf(byOwner.entrySet()), entry -> {
            out.line(2, entry.getKey().status());
            out.list(3, "views", entry.getValue(), this::access);
        });
    }

    private void access(Access<Accessor> access) {
        out.line(3, (access.writes() ? "writes " : "reads ") + access.footprint() + (access.gated() ? ", gated" : ""));
    }
}
