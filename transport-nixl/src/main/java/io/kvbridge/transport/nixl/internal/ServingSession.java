package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.ExitWatch;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The source's end of a session. The serving agent answers every reader, and can stop none. The only proof that it can get by itself is that a reader on this host has exited. */
final class ServingSession implements Puller.Session {
    private final byte[] address;
    private final ProcessIdentity self;
    private final ExitWatch exits;
    private volatile ExitWatch.@Nullable Watched reader;

    ServingSession(byte[] address, ProcessIdentity self, ExitWatch exits) {
        this.address = address;
        this.self = self;
        this.exits = exits;
    }

    @Override
    public byte[] address() {
        return address;
    }

    @Override
    public void connect(byte[] peerAddress) throws IOException {
        ProcessIdentity peer = ProcessIdentity.decode(peerAddress);
        if (peer.host().equals(self.host())
                && peer.pidNamespace().equals(self.pidNamespace())
                && peer.pid() != self.pid()) {
            reader = exits.watch(peer.pid());
        }
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        throw new IllegalStateException("the source's end of a session does not read");
    }

    @Override
    public boolean stopsReaders() {
        return false;
    }

    @Override
    public void close(Runnable readersStopped) {
        ExitWatch.Watched watched = reader;
        if (watched != null) {
            watched.whenExited(readersStopped);
        }
    }
}
