package io.kvbridge.sim;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/**
 * The host or a GPU. Its copies land piece by piece, and go on landing after they were cancelled or have failed.
 */
final class SimDevice implements Device {
    /** What hears of the end of the stream's work that was marked last. */
    Completion lastMarked;

    private final Node node;
    private final World world;
    private final String kind;
    private int allocations;

    SimDevice(Node node, String kind) {
        this.node = node;
        this.kind = kind;
        world = node.world;
    }

    /** How many allocations are made and not yet freed. */
    int allocations() {
        return allocations;
    }

    @Override
    public Runnable copy(RunPairs runs, Completion completion) {
        return world.shortages.start(node, "a device's copy", () -> {
            Copy copy = new Copy(runs, completion);
            world.soon(null, copy);
            return () -> copy.piecesLeft = Math.min(copy.piecesLeft, world.between(0, 3));
        });
    }

    private final class Copy implements Runnable {
        private final RunPairs runs;
        private final Completion completion;
        private long bytesLeft;
        private int piecesLeft = Integer.MAX_VALUE;

        Copy(RunPairs runs, Completion completion) {
            this.runs = runs;
            this.completion = completion;
            bytesLeft = runs.bytes();
        }

        @Override
        public void run() {
            if (node.dead) {
                return;
            }
            for (int piece = piecesLeft-- > 0 ? world.between(8, 48) : 0; piece > 0 && bytesLeft > 0; piece--) {
                world.ram.store(runs.to(), world.ram.load(runs.from(), false));
                bytesLeft--;
            }
            if (bytesLeft == 0 || piecesLeft < 0) {
                world.soon(node, this::end);
                return;
            }
            if (world.faults.happens(2, "a device's copy fails")) {
                piecesLeft = Math.min(piecesLeft, 2);
                world.after(0, node, () -> completion.failed("the device failed"));
            }
            world.after(world.faults.stallOf(node, 3) + world.random.nextLong(20 * World.MICROS), null, this);
        }

        private void end() {
            if (bytesLeft > 0) {
                completion.failed("the copy was cut short");
            }
            completion.stopped();
        }
    }

    @Override
    public Allocation allocate(long bytes) throws IOException {
        return allocate(bytes, kind.equals(HOST));
    }

    @Override
    public Allocation allocatePinned(long bytes) throws IOException {
        return allocate(bytes, true);
    }

    private Allocation allocate(long bytes, boolean onHost) throws IOException {
        world.shortages.maybeThrow(30, "an allocation");
        if (world.faults.happens(1, "an allocation fails")) {
            throw new IOException("out of memory");
        }
        world.require(
                kind.equals(HOST) || node.pools.stream().anyMatch(pool -> pool.onGpu && !pool.extent.freed),
                "use after free: a GPU was used after its last pool had retired");
        Ram.Extent extent = world.ram.allocate((int) bytes);
        Runnable closed = node.opened("an allocation");
        allocations++;
        return new Allocation() {
            @Override
            public long address() {
                return world.ram.segment(extent).address();
            }

            @Override
            public MemorySegment segment() {
                return onHost ? world.ram.segment(extent) : null;
            }

            @Override
            public void close() {
                closed.run();
                allocations--;
                extent.freed = true;
            }
        };
    }

    @Override
    public void afterStream(long stream, Completion completion) {
        lastMarked = completion;
    }

    @Override
    public void afterEvent(long event, Completion completion) {
        lastMarked = completion;
    }

    @Override
    public void synchronize(Completion completion) {
        throw new UnsupportedOperationException("only transports synchronize a device");
    }

    @Override
    public void checkOwns(long address, long bytes) {}

    @Override
    public String kind() {
        return kind;
    }

    @Override
    public int index() {
        return 0;
    }

    @Override
    public Map<String, String> identity() {
        return Map.of("name", kind);
    }

    @Override
    public boolean simulated() {
        return true;
    }

    @Override
    public void close() {}
}
