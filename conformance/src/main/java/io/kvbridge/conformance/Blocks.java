package io.kvbridge.conformance;

import io.kvbridge.Lease;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.conformance.worker.Engine;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A lease in a worker, what it should hold, and the allocator that waits to take it. */
final class Blocks {
    final Party party;
    final Pool pool;
    final int[] ids;
    final Lease lease;
    /** What a source's blocks were filled with. */
    final int seed;
    /** What the allocator fills them with once they are back. */
    final int marker;

    private final Pool memory;
    private final int slices;
    private Engine.@Nullable Reuse reuse;
    private boolean marked;

    /** {@code memory} is the pool through which the bytes are seen: {@code pool} itself, or the one that it adopted. */
    Blocks(Party party, Pool pool, Pool memory, int count) {
        this.party = party;
        this.pool = pool;
        this.memory = memory;
        seed = party.scene.seed();
        marker = party.scene.seed();
        List<Integer> all =
                IntStream.range(0, pool.blockCount()).boxed().collect(Collectors.toCollection(ArrayList::new));
        Collections.shuffle(all, new Random(seed));
        ids = all.stream().limit(count).mapToInt(Integer::intValue).toArray();
        lease = pool.claim(ids);
        slices = count * lease.view().planeCount();
        if (party.role == Role.SOURCE) {
            party.engine.fill(memory, ids, seed);
        }
        party.blocks.add(this);
    }

    /** Checks the marker for the last time, and holds blocks of the same pool anew. */
    Blocks again() {
        checkMarker();
        party.blocks.remove(this);
        return new Blocks(party, pool, memory, ids.length);
    }

    List<Object> remoteObjects() {
        return reuse == null ? List.of(pool, memory, lease) : List.of(pool, memory, lease, reuse);
    }

    View view() {
        return lease.view();
    }

    int slices() {
        return slices;
    }

    /** How many slices hold the source's data. */
    int arrivedFrom(Blocks source) {
        return party.engine.matching(memory, ids, source.seed);
    }

    void checkArrivedFrom(Blocks source) {
        checkAll(arrivedFrom(source), "after a success");
    }

    void checkAll(int matching, String when) {
        Violation.FALSE_SUCCESS.unless(
                matching == slices, when + ", only " + matching + " of " + slices + " slices held the granted data");
    }

    /** Closes the lease, and has an allocator fill the blocks with a marker the moment that they come back. */
    void handBack(Blocks source) {
        reuse = party.engine.reuse(lease, source.seed, marker);
    }

    boolean back() {
        return Objects.requireNonNull(reuse).done();
    }

    Engine.Reuse awaitBack() {
        party.scene.eventually("the " + party.role + "'s blocks come back", this::back);
        return Objects.requireNonNull(reuse);
    }

    void checkHeld(String because) {
        Violation.EARLY_RELEASE.unless(
                !back() && pool.heldBlocks() >= ids.length,
                "the " + party.role + "'s blocks came back although " + because);
    }

    /** Reuses memory that a retired pool or a closed bridge has given back. */
    void mark() {
        party.engine.fill(memory, ids, marker);
        marked = true;
    }

    void checkMarker() {
        if (reuse != null) {
            awaitBack();
        } else if (!marked) {
            return;
        }
        int changed = slices - party.engine.matching(memory, ids, marker);
        Violation.LATE_WRITE.unless(
                changed == 0, changed + " of the " + party.role + "'s slices changed after their blocks came back");
    }
}
