package io.kvbridge.transport.local;

import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.ProcessIdentity;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** The path {@code local/cma}: the destination reads with {@code process_vm_readv}, which suits long runs. */
public final class CmaProvider implements TransportProvider {

    /** Below this, pinning each run's pages costs more than the ring's second copy. */
    private static final long MIN_RUN_BYTES = 16 << 10;
    /** Below this, asking the source to confirm and handing the copy to a reading thread cost more than the ring. */
    private static final long MIN_COPY_BYTES = 4 << 20;

    /** For {@code ServiceLoader}. */
    public CmaProvider() {}

    @Override
    public String path() {
        return "local/cma";
    }

    @Override
    public Set<String> optionNames() {
        return Set.of(SameHost.THREADS);
    }

    @Override
    public int rank(CopyTraits copy) {
        boolean hostToHost =
                copy.sourceKind().equals(Device.HOST) && copy.destinationKind().equals(Device.HOST);
        boolean better = hostToHost && copy.runBytes() >= MIN_RUN_BYTES && copy.bytes() >= MIN_COPY_BYTES;
        return RingProvider.RANK + (better ? 5 : -5);
    }

    @Override
    public Transport start(Map<String, String> options) throws IOException {
        int threads = SameHost.threads(options);
        ProcessIdentity identity = SameHost.identity();
        ProcessReader.requirePermission(identity.pid());
        return new CmaPuller(identity, threads);
    }
}
