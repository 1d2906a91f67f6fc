package io.kvbridge.sim;

import io.kvbridge.ConflictException;
import io.kvbridge.Operation;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Keeps its own record of who has which bytes, and holds the bridges to it after every step. */
final class Referee {
    final List<Watched> unsettled = new ArrayList<>();

    private final World world;
    private final List<Watched> all = new ArrayList<>();
    private final List<Use> uses = new ArrayList<>();
    private final Set<SimPool> toRecount = new LinkedHashSet<>();
    private boolean overlapExpected;

    Referee(World world) {
        this.world = world;
    }

    /** Leases blocks for a view of this shape, mostly free ones; null if that is not to be had. */
    Use plan(Node node, int blocks, int planes, int bytes, boolean writes) {
        SimPool pool = node.somePool();
        if (pool.retiring) {
            return null;
        }
        Use use = new Use(pool, Cut.inPool(world, pickBlocks(pool, blocks), planes, bytes), writes);
        boolean shares = false;
        boolean overlaps = false;
        for (Use other : uses) {
            if (other.bytes.intersects(use.bytes) && (other.gatePending || (other.endsWithRelease && !other.ended))) {
                return null;
            }
            if (!other.ended && other.bytes.intersects(use.bytes)) {
                shares = true;
                overlaps |= writes || other.writes;
            }
        }
        try {
            use.claim();
        } catch (ConflictException refused) {
            world.reach(Reached.CLAIM_REFUSED);
            world.require(usedBlocks(pool).intersects(blocksOf(use)), "needless refusal: the blocks are free");
            return null;
        }
        uses.add(use);
        overlapExpected |= overlaps;
        if (shares && !overlaps) {
            world.reach(Reached.BLOCKS_SHARED_BY_READERS);
        } else if (!shares && world.chance(15)) {
            use.gate();
        }
        return use;
    }

    private int[] pickBlocks(SimPool pool, int count) {
        BitSet avoided = world.chance(88) ? usedBlocks(pool) : new BitSet();
        int[] order = world.chance(40)
                ? IntStream.range(0, Conditions.BLOCKS_PER_POOL).toArray()
                : world.shuffled(Conditions.BLOCKS_PER_POOL);
        int[] picked = new int[count];
        int found = 0;
        for (int i = 0; i < 2 * order.length && found < count; i++) {
            int block = order[i % order.length];
            if (avoided.get(block) == i >= order.length) {
                picked[found++] = block;
            }
        }
        return picked;
    }

    private BitSet usedBlocks(SimPool pool) {
        BitSet used = new BitSet();
        for (Use use : uses) {
            if (use.pool.equals(pool) && !use.released) {
                used.or(blocksOf(use));
            }
        }
        return used;
    }

    private static BitSet blocksOf(Use use) {
        BitSet blocks = new BitSet();
        for (int block : use.cut.blocks()) {
            blocks.set(block);
        }
        return blocks;
    }

    /** Starts an operation on the uses just planned; null if one of them is null, or overlaps another access. */
    Watched start(Node node, List<Use> planned, long timeoutNanos, Supplier<? extends Operation> call) {
        boolean mustRefuse = overlapExpected;
        overlapExpected = false;
        try {
            if (planned.stream().allMatch(Objects::nonNull)) {
                Watched started = watch(node, call.get(), planned, timeoutNanos);
                world.require(!mustRefuse, "two writers: an access that overlaps another was let through");
                planned.forEach(Use::begin);
                return started;
            }
        } catch (ConflictException refused) {
            world.reach(Reached.OVERLAP_REFUSED);
            world.require(mustRefuse, "needless refusal: the access overlaps no other");
        }
        planned.stream().filter(Objects::nonNull).forEach(use -> {
            use.end();
            use.close();
        });
        return null;
    }

    Watched watch(Node node, Operation operation, List<Use> accesses, long timeoutNanos) {
        Watched watched = new Watched(node, operation, accesses, timeoutNanos);
        all.add(watched);
        unsettled.add(watched);
        world.say(watched, "has started");
        return watched;
    }

    int numberOf(Watched watched) {
        return all.contains(watched) ? all.indexOf(watched) : all.size();
    }

    boolean isHeld(int offset) {
        for (Use use : uses) {
            if (!use.ended && use.bytes.get(offset)) {
                return true;
            }
        }
        return false;
    }

    /** Looks at all memory and all operations. */
    void check() {
        BitSet before = null;
        for (Watched watched : unsettled) {
            if (watched.verdict != null && before == null) {
                before = (BitSet) world.ram.changed.clone();
            }
        }
        if (world.ram.scan()) {
            world.faults.bytesMoved();
            if (before != null) {
                noteWritesAfterVerdicts(before);
            }
        }
        for (int i = 0; i < unsettled.size(); i++) {
            if (unsettled.get(i).poll()) {
                unsettled.remove(i--);
            }
        }
    }

    private void noteWritesAfterVerdicts(BitSet changedBefore) {
        changedBefore.xor(world.ram.changed);
        for (Watched watched : unsettled) {
            if (watched.verdict != null && watched.uses.stream().anyMatch(use -> use.bytes.intersects(changedBefore))) {
                world.reach(Reached.WRITE_BETWEEN_VERDICT_AND_SETTLEMENT);
                world.require(!watched.verdict.succeeded(), "false success: bytes came after the verdict");
            }
        }
    }

    void recount(SimPool pool) {
        toRecount.add(pool);
    }

    /** Asks the bridges what they hold. That needs their locks, so it is done between steps only. */
    void audit() {
        while (!toRecount.isEmpty()) {
            SimPool pool = toRecount.iterator().next();
            toRecount.remove(pool);
            world.require(
                    pool.node.lags || pool.pool.heldBlocks() == usedBlocks(pool).cardinality(),
                    "released twice or never: a pool's count of held blocks is off");
            for (Use use : uses) {
                world.require(
                        use.released || use.pool.node.dead || use.pool.node.lags || !use.dueForRelease(),
                        "leak: a lease is not released");
            }
        }
        for (Watched watched : List.copyOf(unsettled)) {
            world.require(!watched.quarantined || !watched.node.bridge.healthy(), "silent quarantine: it is healthy");
        }
    }

    boolean hasWork(Node node) {
        return unsettled.stream().anyMatch(watched -> watched.node.equals(node));
    }

    /** The bridge's {@code close} has returned, so no timer of it will run again. */
    void closed(Node node) {
        check();
        for (Watched watched : unsettled) {
            world.require(
                    !watched.node.equals(node) || watched.quarantined,
                    "hang: an operation of a closed bridge has neither settled nor been quarantined");
        }
    }

    void died(Node node) {
        unsettled.removeIf(watched -> watched.node.equals(node));
        uses.stream().filter(use -> use.pool.node.equals(node)).forEach(Use::end);
    }

    /** Nothing is left to happen. */
    void requireAllOver() {
        for (Watched watched : all) {
            if (!watched.node.dead && (watched.outcome == null || watched.verdict == null)) {
                world.violate("hang: " + watched + " never ended", null);
            }
        }
        for (Use use : uses) {
            world.require(use.released || use.pool.node.dead, "leak: a lease is not released");
        }
    }
}
