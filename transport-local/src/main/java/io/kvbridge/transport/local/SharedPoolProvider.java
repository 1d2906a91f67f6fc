package io.kvbridge.transport.local;

import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.PeerMemory;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** The path {@code local/shared}: the destination maps the source's pool, and copies each byte once. */
public final class SharedPoolProvider implements TransportProvider {
    /**
     * Below this, asking the source to confirm and waking the reading threads cost more than the ring's second copy.
     */
    private static final long MIN_COPY_BYTES = 2 << 20;

    /** For {@code ServiceLoader}. */
    public SharedPoolProvider() {}

    @Override
    public String path() {
        return "local/shared";
    }

    @Override
    public Set<String> optionNames() {
        return Set.of(SameHost.THREADS);
    }

    @Override
    public boolean readsSharedMemory() {
        return true;
    }

    @Override
    public int rank(CopyTraits copy) {
        if (!copy.sourceKind().equals(Device.HOST)) {
            return 0;
        }
        return RingProvider.RANK + (copy.sourceShared() && copy.bytes() >= MIN_COPY_BYTES ? 8 : -8);
    }

    @Override
    public Transport start(Map<String, String> options) throws IOException {
        int threads = SameHost.threads(options);
        ProcessIdentity identity = SameHost.identity();
        PeerMemory.requireAvailable();
        return new SharedPoolPuller(identity, threads);
    }
}
