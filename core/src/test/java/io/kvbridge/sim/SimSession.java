package io.kvbridge.sim;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * One end of a puller's session. Its reads take whatever lies in the source's memory when they get to it, and go on
 * landing after a cancel, an error or a close, up to the moment at which it gives the proof.
 */
final class SimSession implements Puller.Session {
    final Node node;

    private final World world;
    private final boolean reads;
    private final Consumer<String> broken;
    private final int number;
    private final Runnable freed;
    private final List<Pull> pulls = new ArrayList<>();
    private SimSession peer;
    private Runnable whenReaderExits;
    private boolean closing;
    private boolean destroyed;

    SimSession(Node node, boolean reads, Consumer<String> broken) {
        this.node = node;
        this.reads = reads;
        this.broken = broken;
        world = node.world;
        freed = node.opened("a session");
        number = world.fabric.sessions.size();
        world.fabric.sessions.add(this);
    }

    void breakDown() {
        if (!closing) {
            world.soon(node, () -> broken.accept("the session broke"));
        }
    }

    void exited(Node gone) {
        if (whenReaderExits != null && peer.node.equals(gone)) {
            world.soon(node, whenReaderExits);
            whenReaderExits = null;
        }
    }

    @Override
    public byte[] address() {
        world.shortages.maybeThrow(20, "a session's address");
        return Fabric.encode(number);
    }

    @Override
    public void connect(byte[] peerAddress) throws IOException {
        world.require(!closing, "use after free: a closed session was connected");
        world.shortages.maybeThrow(20, "connecting a session");
        if (world.faults.happens(1, "a session does not connect")) {
            throw new IOException("no route");
        }
        peer = world.fabric.sessions.get(Fabric.decode(peerAddress));
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        world.require(reads && peer != null && !closing, "use after free: a session that cannot read was asked to");
        return world.shortages.start(node, "a pull", () -> {
            Pull pull = new Pull(runs, Fabric.decode(peerKey), ((SimPuller.Key) destination).number(), completion);
            pulls.add(pull);
            pull.next();
            return () -> pull.piecesLeft = Math.min(pull.piecesLeft, world.between(0, 3));
        });
    }

    @Override
    public boolean stopsReaders() {
        return world.conditions.pullerStopsReaders;
    }

    @Override
    public void close(Runnable readersStopped) {
        world.shortages.maybeThrow(50, "closing a session");
        closing = true;
        world.after(world.faults.stallOf(node, 4) + world.random.nextLong(60 * World.MICROS), node, () -> {
            destroyed = true;
            freed.run();
            // Others may end while one gives its proof.
            while (!pulls.isEmpty()) {
                Pull pull = pulls.getFirst();
                world.reach(Reached.PULL_FORCED_TO_STOP);
                pull.moveSome();
                pull.end();
            }
            if (reads) {
                return;
            }
            if (stopsReaders() || peer == null || peer.node.dead) {
                readersStopped.run();
            } else {
                whenReaderExits = readersStopped;
            }
        });
    }

    private final class Pull implements Runnable {
        private final RunPairs runs;
        private final int sourceKey;
        private final int destinationKey;
        private final Completion completion;
        private long bytesLeft;
        private int piecesLeft = Integer.MAX_VALUE;
        /** After an error, only closing the session is proof. */
        private boolean erred;

        Pull(RunPairs runs, int sourceKey, int destinationKey, Completion completion) {
            this.runs = runs;
            this.sourceKey = sourceKey;
            this.destinationKey = destinationKey;
            this.completion = completion;
            bytesLeft = runs.bytes();
        }

        void next() {
            // A read that stalls excuses nobody: both ends must cope with it in time.
            long stall =
                    world.faults.happens(runs.bytes() > Long.BYTES ? 12 : 1, "a read stalls") ? world.stallNanos() : 0;
            world.after(
                    stall + world.random.nextLong(20 * World.MICROS),
                    world.conditions.pullsInHardware ? null : node,
                    this);
        }

        @Override
        public void run() {
            if (destroyed || node.dead) {
                return;
            }
            if (piecesLeft-- > 0 && !moveSome()) {
                err("the source is gone");
                return;
            }
            if (bytesLeft > 0 && piecesLeft >= 0) {
                if (world.faults.happens(2, "a read fails")) {
                    err("a read failed");
                }
                next();
            } else if (!erred) {
                world.soon(node, this::end);
            }
        }

        private void err(String cause) {
            erred = true;
            world.soon(node, () -> completion.failed(cause));
        }

        /** False if the source's end refuses. */
        boolean moveSome() {
            if (peer.node.dead || (peer.destroyed && stopsReaders())) {
                if (peer.destroyed && bytesLeft > 0) {
                    world.reach(Reached.READER_STOPPED_BY_SOURCE);
                }
                return false;
            }
            boolean mayBeReused = !stopsReaders() && !world.conditions.quarantinesUnstoppedReaders;
            for (int piece = world.between(8, 32); piece > 0 && bytesLeft > 0; piece--, bytesLeft--) {
                world.require(
                        world.fabric.keys.get(sourceKey) && world.fabric.keys.get(destinationKey),
                        "use after free: memory was deregistered under a read");
                if (!world.conditions.pullerIsBlind) {
                    world.ram.store(runs.to(), world.ram.load(runs.from(), mayBeReused));
                }
            }
            world.faults.bytesMoved();
            return true;
        }

        void end() {
            if (pulls.remove(this)) {
                if (bytesLeft > 0 || erred) {
                    completion.failed("the read was cut short");
                }
                completion.stopped();
            }
        }
    }
}
