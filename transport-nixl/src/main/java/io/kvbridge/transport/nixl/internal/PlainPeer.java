package io.kvbridge.transport.nixl.internal;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.View;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Runs;
import io.kvbridge.transport.nixl.NixlBlocks;
import io.kvbridge.transport.nixl.NixlPeer;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One incarnation of a plain agent. */
final class PlainPeer implements NixlPeer {
    private static final int MAX_MESSAGE_BYTES = 64 << 10;

    private final PlainAgent agent;
    private final ForeignReads bridge;
    private final NixlPuller puller;
    private final Link link;

    PlainPeer(PlainAgent agent, ForeignReads bridge, NixlPuller puller, Link link) {
        this.agent = agent;
        this.bridge = bridge;
        this.puller = puller;
        this.link = link;
    }

    Link link() {
        return link;
    }

    @Override
    public String name() {
        return link.peer();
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
        private @Nullable Pull pull;

        Read(PlainBlocks source) {
            this.source = source;
        }

        @Override
        public void start(Runs destination, Puller.Registration registration, Completion completion) {
            Route route = puller.route(
                    source.source(),
                    new Route.Destination(destination, 0, (NixlRegistration) registration),
                    destination.bytes());
            pull = new Pull(link, route, completion);
            link.start(pull);
        }

        @Override
        public void cancel() {
            stop(false);
        }

        @Override
        public void force() {
            stop(true);
        }

        private void stop(boolean force) {
            if (pull != null) {
                link.cancel(pull, force);
            }
        }
    }
}
