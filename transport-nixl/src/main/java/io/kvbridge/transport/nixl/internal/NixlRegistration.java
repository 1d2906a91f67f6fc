package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * Memory that the serving agent has registered. Each reading agent registers it too, when it first reads into
 * it.
 */
final class NixlRegistration implements Puller.Registration {
    private final NixlPuller puller;
    private final Memory memory;
    private final Regions regions;
    private final byte[] key;

    NixlRegistration(NixlPuller puller, Memory memory, NixlKey key) {
        this.puller = puller;
        this.memory = memory;
        this.regions = key.regions();
        this.key = key.encode();
    }

    Memory memory() {
        return memory;
    }

    Regions regions() {
        return regions;
    }

    @Override
    public byte[] key() {
        return key;
    }

    @Override
    public String method() {
        return puller.backend().tcpAllowed() ? "tcp-allowed" : "";
    }

    @Override
    public void close() {
        try {
            puller.deregister(this);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
