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
        if (world.faults.happens(1, "a transport does not start")) {
            throw new IOException("not yet");
        }
        return new Started();
    }

    private final class Started implements Puller {
        private final Runnable closed = node.opened("a puller");

        @Override
        public Registration register(Memory memory) throws IOException {
            if ((!memory.onHost() && !world.conditions.pullerRegistersGpuMemory)
                    || world.faults.happens(1, "a registration fails")) {
                throw new IOException("it cannot be registered");
            }
            int key = world.fabric.register();
            Runnable deregistered = node.opened("a registration");
            return new Registration() {
                @Override
                public byte[] key() {
                    return Fabric.encode(key);
                }

                @Override
                public void close() {
                    deregistered.run();
                    world.fabric.keys.clear(key);
                }
            };
        }

        @Override
        public Session open(boolean reads, Consumer<String> broken) throws IOException {
            if (world.faults.happens(1, "a session does not open")) {
                throw new IOException("out of queue pairs");
            }
            return new SimSession(node, reads, broken);
        }

        @Override
        public long minRunBytes() {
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
