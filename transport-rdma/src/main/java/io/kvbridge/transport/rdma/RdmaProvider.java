package io.kvbridge.transport.rdma;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.Preload;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import io.kvbridge.transport.rdma.verbs.Verbs;
import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** Offers the {@code rdma} path. */
public final class RdmaProvider implements TransportProvider {
    /** For {@code ServiceLoader}. */
    public RdmaProvider() {}

    @Override
    public String path() {
        return "rdma";
    }

    @Override
    public Set<String> optionNames() {
        return RdmaOptions.names();
    }

    @Override
    public int rank(CopyTraits copy) {
        return 50;
    }

    @Override
    public Transport start(Map<String, String> options) throws IOException {
        RdmaOptions parsed;
        try {
            parsed = new RdmaOptions(options);
        } catch (IllegalArgumentException e) {
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
        Verbs verbs = Verbs.load();
        // Most hosts have the library and no device, and are spared the linking.
        if (verbs.hasDevices()) {
            Preload.from(RdmaProvider.class);
        }
        return new RdmaPuller(verbs, parsed);
    }
}
