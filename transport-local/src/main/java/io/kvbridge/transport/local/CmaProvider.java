package io.kvbridge.transport.local;

import io.kvbridge.UnavailableException;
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
    private static final String THREADS = "local.threads";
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
        return Set.of(THREADS);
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
        String threads = options.getOrDefault(
                THREADS, Integer.toString(Math.min(4, Runtime.getRuntime().availableProcessors())));
        if (!threads.matches("[1-9][0-9]?")) {
            throw new UnavailableException("the option " + THREADS + " must be from 1 to 99, but is '" + threads + "'");
        }
        ProcessIdentity identity = SameHost.identity();
        ProcessReader.requirePermission(identity.pid());
        return new CmaPuller(identity, Integer.parseInt(threads));
    }
}
