package io.kvbridge.sim;

import io.kvbridge.Gate;
import io.kvbridge.Lease;
import io.kvbridge.View;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;

/** A lease, and one operation's access to a view of it, as the engine that owns the blocks sees them. */
final class Use {
    final SimPool pool;
    final Cut cut;
    final boolean writes;
    final int[] offsets;
    final BitSet bytes = new BitSet();

    /** Of a source, what it promises. Of a destination, what it held when its access ended. */
    final byte[] content;

    View view;
    /** Whether its operation may settle later than the access does, so that only the release shows the end. */
    boolean endsWithRelease;

    boolean gated;
    boolean gatePending;
    boolean gpuWorkPending;
    boolean ended;
    boolean released;

    private final World world;
    private Lease lease;
    private Lease.Writing declared;
    private boolean begun;
    private boolean closed;

    Use(SimPool pool, Cut cut, boolean writes) {
        this.pool = pool;
        this.cut = cut;
        this.writes = writes;
        world = pool.node.world;
        offsets = pool.offsets(cut);
        content = new byte[offsets.length];
        for (int offset : offsets) {
            bytes.set(offset);
        }
        capture();
    }

    void claim() {
        lease = pool.pool.claim(cut.blocks());
        view = cut.withinBlocks(lease.view());
        lease.released().thenRun(this::onReleased);
    }

    /** Puts the view behind a gate. A source's bytes are not computed before that opens. */
    void gate() {
        Node node = pool.node;
        gated = true;
        gatePending = true;
        gpuWorkPending = pool.onGpu && world.chance(60);
        CompletableFuture<Boolean> stage = new CompletableFuture<>();
        Gate gate = gpuWorkPending ? node.gpu.afterStream(0) : Gate.of(stage);
        Completion work = gpuWorkPending ? node.gpuDevice.lastMarked : null;
        if (!writes) {
            world.random.nextBytes(content);
            declared = world.chance(40) ? lease.writing(view) : null;
        }
        view = view.after(gate);
        boolean fails = world.faults.happens(10, "a gate fails");
        world.after(world.random.nextLong(600 * World.MICROS), node, () -> {
            if (fails && work != null) {
                work.failed("the kernel failed");
            } else if (fails) {
                stage.completeExceptionally(new IOException("the layer failed"));
            } else if (declared != null) {
                // The declared write alone must hold the bytes back.
                stage.complete(true);
            }
            world.after(world.faults.stallOf(node, 5) + world.random.nextLong(100 * World.MICROS), node, () -> {
                endGatedWork(fails);
                stage.complete(true);
                if (work != null) {
                    work.stopped();
                }
            });
        });
    }

    private void endGatedWork(boolean failed) {
        for (int i = 0; i < offsets.length && !writes && !failed && !pool.extent.freed; i++) {
            world.ram.put(offsets[i], content[i]);
        }
        if (writes && begun && !ended && !failed) {
            world.ram.writable.or(bytes);
        }
        gatePending = false;
        gpuWorkPending = false;
        Lease.Writing writing = declared;
        declared = null;
        if (writing != null) {
            writing.close();
        }
    }

    /** Its operation has started. */
    void begin() {
        begun = true;
        if (writes && !gatePending) {
            world.ram.writable.or(bytes);
        }
        if (endsWithRelease || world.chance(70)) {
            close();
        } else {
            world.after(world.random.nextLong(World.MILLIS), pool.node, this::close);
        }
    }

    void close() {
        closed = true;
        lease.close();
    }

    /** Nothing may touch the bytes through it any more, so the engine reuses at once those that nobody else has. */
    void end() {
        if (ended) {
            return;
        }
        ended = true;
        if (!begun) {
            return;
        }
        if (writes) {
            capture();
            world.ram.writable.andNot(bytes);
        }
        for (int offset : offsets) {
            if (!world.referee.isHeld(offset)) {
                world.ram.scribble(offset);
            }
        }
    }

    /** What the byte at this position of a destination holds, or last held. */
    byte landed(int position) {
        return ended ? content[position] : world.ram.get(offsets[position]);
    }

    /** Whether the bridge has every reason to have released the lease. */
    boolean dueForRelease() {
        return closed && ended && declared == null;
    }

    private void capture() {
        for (int i = 0; i < offsets.length; i++) {
            content[i] = world.ram.get(offsets[i]);
        }
    }

    private void onReleased() {
        world.referee.check();
        world.require(closed || pool.retiring || pool.node.closing, "early release: the lease is still open");
        world.require(declared == null, "early release: the engine is still writing");
        world.require(!begun || !gpuWorkPending, "early release: a GPU is still working on the blocks");
        world.require(ended || endsWithRelease, "early release: an operation on the lease has not settled");
        released = true;
        end();
        world.referee.recount(pool);
    }
}
