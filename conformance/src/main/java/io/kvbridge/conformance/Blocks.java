package io.kvbridge.conformance;

import io.kvbridge.Lease;
import io.kvbridge.Pool;
import io.kvbridge.View;
import io.kvbridge.conformance.worker.WorkerApi;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A lease in a worker, with the contents that its blocks should have before and after their release. */
final class Blocks {
    final Endpoint endpoint;
    final Pool pool;
    final int[] ids;
    final Lease lease;
    /** The seed that a source's blocks were filled with. */
    final int seed;
    /** The seed that they are filled with once released. A late write shows as a change to it. */
    final int marker;

    private final Pool memory;
    private final int slices;
    private WorkerApi.@Nullable Reuse reuse;
    private boolean marked;

    /** {@code memory} is the pool through which the bytes are seen: {@code pool} itself, or the one that it adopted. */
    Blocks(Endpoint endpoint, Pool pool, Pool memory, int count) {
        this.endpoint = endpoint;
        this.pool = pool;
        this.memory = memory;
        seed = endpoint.run.seed();
        marker = endpoint.run.seed();
        List<Integer> all =
                IntStream.range(0, pool.blockCount()).boxed().collect(Collectors.toCollection(ArrayList::new));
        Collections.shuffle(all, new Random(seed));
        ids = all.stream().limit(count).mapToInt(Integer::intValue).toArray();
        lease = pool.claim(ids);
        slices = count * lease.view().planeCount();
        if (endpoint.role == Role.SOURCE) {
            endpoint.api.fill(memory, ids, seed);
        }
        endpoint.blocks.add(this);
    }

    /** Checks the marker for the last time, and returns a new lease of as many blocks from the same pool. */
    Blocks renew() {
        checkMarker();
        endpoint.blocks.remove(this);
        return new Blocks(endpoint, pool, memory, ids.length);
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
        return endpoint.api.matching(memory, ids, source.seed);
    }

    void checkArrivedFrom(Blocks source) {
        checkAll(arrivedFrom(source), "after a success");
    }

    void checkAll(int matching, String when) {
        Violation.FALSE_SUCCESS.unless(
                matching == slices, when + ", only " + matching + " of " + slices + " slices held the granted data");
    }

    /** Closes the lease, and has the worker fill the blocks with the marker as soon as they are released. */
    void closeAndReuse(Blocks source) {
        reuse = endpoint.api.reuse(lease, source.seed, marker);
    }

    boolean released() {
        return Objects.requireNonNull(reuse).done();
    }

    WorkerApi.Reuse awaitReleased() {
        endpoint.run.eventually("the " + endpoint.role + "'s blocks come back", this::released);
        return Objects.requireNonNull(reuse);
    }

    void checkHeld(String because) {
        Violation.EARLY_RELEASE.unless(
                !released() && pool.heldBlocks() >= ids.length,
                "the " + endpoint.role + "'s blocks came back although " + because);
    }

    /** Reuses memory that a retired pool or a closed bridge has given back. */
    void mark() {
        endpoint.api.fill(memory, ids, marker);
        marked = true;
    }

    void checkMarker() {
        if (reuse != null && !released() && endpoint.stopped()) {
            return;
        }
        if (reuse != null) {
            awaitReleased();
        } else if (!marked) {
            return;
        }
        int changed = slices - endpoint.api.matching(memory, ids, marker);
        Violation.LATE_WRITE.unless(
                changed == 0, changed + " of the " + endpoint.role + "'s slices changed after their blocks came back");
    }
}
