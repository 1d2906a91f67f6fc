package io.kvbridge.sim;

import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;
import java.util.function.Consumer;

/** The path {@code puller}. */
final class SimPuller implements TransportProvider {
    private final Node node;
    private final World world;

    SimPuller(Node node) {
        this.node = node;
        world = node.world;
    }

    @Override
    public String path() {
        return "puller";
    }

    @Override
    public int rank(CopyTraits copy) {
        boolean onGpus = !copy.sourceKind().equals(Device.HOST)
                && !copy.destinationKind().equals(Device.HOST);
        return onGpus || world.conditions.pullerReadsHostMemory ? 20 : 0;
    }

    @Override
    public Transport start(Map<String, String> options) throws IOException {
        world.shortages.maybeThrow(30, "starting a transport");
        if (world.faults.happens(1, "a transport does not start")) {
            throw new IOException("not yet");
        }
        return new Started();
    }

    /** A registration. */
    record Key(World world, int number, Runnable deregistered) implements Puller.Registration {
        @Override
        public byte[] key() {
            world.shortages.maybeThrow(20, "a registration's key");
            return Fabric.encode(number);
        }

        @Override
        public void close() {
            deregistered.run();
            world.fabric.keys.clear(number);
        }
    }

    private final class Started implements Puller {
        private final Runnable closed = node.opened("a puller");

        @Override
        public Registration register(Memory memory) throws IOException {
            world.shortages.maybeThrow(30, "a registration");
            if ((!memory.onHost() && !world.conditions.pullerRegistersGpuMemory)
                    || world.faults.happens(1, "a registration fails")) {
                throw new IOException("it cannot be registered");
            }
            return new Key(world, world.fabric.register(), node.opened("a registration"));
        }

        @Override
        public Session open(boolean reads, Consumer<String> broken) throws IOException {
            world.shortages.maybeThrow(30, "opening a session");
            if (world.faults.happens(1, "a session does not open")) {
                throw new IOException("out of queue pairs");
            }
            return new SimSession(node, reads, broken);
        }

        @Override
        public long minRunBytes() {
            world.shortages.maybeThrow(20, "asking for the shortest run");
            return world.conditions.pullerMinRunBytes;
        }

        @Override
        public boolean readsHostMemory() {
            return world.conditions.pullerReadsHostMemory;
        }

        @Override
        public String description() {
            return "simulated reads";
        }

        @Override
        public void close() {
            closed.run();
        }
    }
}
