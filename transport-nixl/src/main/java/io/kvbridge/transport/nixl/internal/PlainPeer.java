package io.kvbridge.transport.nixl.internal;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import io.kvbridge.transport.nixl.NixlBlocks;
import io.kvbridge.transport.nixl.NixlPeer;
import java.io.IOException;

/** One incarnation of a plain agent. */
final class PlainPeer implements NixlPeer {
    private static final int MAX_MESSAGE_BYTES = 64 << 10;

    private final PlainAgent agent;
    private final ForeignReads bridge;
    private final NixlPuller puller;
    private final PeerConnection connection;

    PlainPeer(PlainAgent agent, ForeignReads bridge, NixlPuller puller, PeerConnection connection) {
        this.agent = agent;
        this.bridge = bridge;
        this.puller = puller;
        this.connection = connection;
    }

    PeerConnection connection() {
        return connection;
    }

    @Override
    public String name() {
        return connection.peer();
    }

    @Override
    public Operation read(NixlBlocks source, Options options, View destination) {
        PlainBlocks blocks = (PlainBlocks) source;
        blocks.checkFits(destination);
        return bridge.read(NixlProvider.PATH, options, destination, new Read(blocks));
    }

    @Override
    public void send(byte[] message) throws IOException {
        if (message.length > MAX_MESSAGE_BYTES) {
            throw new IllegalArgumentException(
                    "a notification may have " + MAX_MESSAGE_BYTES + " bytes, and this has " + message.length);
        }
        agent.send(this, message);
    }

    @Override
    public void close() {
        agent.disconnect(this);
    }

    private final class Read implements ForeignReads.Read {
        private final PlainBlocks source;
        private volatile Runnable cancel = Task.NOTHING;
        private volatile Runnable force = Task.NOTHING;

        Read(PlainBlocks source) {
            this.source = source;
        }

        @Override
        public void start(Runs destination, Puller.Registration registration, Completion completion) {
            try {
                ReadPlan plan = puller.plan(
                        source.source(),
                        new ReadPlan.Destination(destination, 0, (NixlRegistration) registration),
                        destination.bytes());
                NixlRead read = new NixlRead(connection, plan, completion);
                cancel = connection.canceller(read, false);
                force = connection.canceller(read, true);
                connection.start(read);
            } catch (OutOfMemoryError e) {
                completion.failed(Shortage.describe(e));
                completion.stopped();
            }
        }

        @Override
        public void cancel() {
            cancel.run();
        }

        @Override
        public void force() {
            force.run();
        }
    }
}
