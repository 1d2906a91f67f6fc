package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;

/** The source's end of a session. The serving agent answers every reader, and can stop none. */
final class ServingSession implements Puller.Session {
    private final byte[] address;

    ServingSession(byte[] address) {
        this.address = address;
    }

    @Override
    public byte[] address() {
        return address;
    }

    @Override
    public void connect(byte[] peerAddress) {}

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        throw new IllegalStateException("the source's end of a session does not read");
    }

    @Override
    public boolean stopsReaders() {
        return false;
    }

    @Override
    public void close(Runnable readersStopped) {}
}
