package io.kvbridge.gpu.ipc;

import io.kvbridge.gpu.driver.Vendor;
import io.kvbridge.spi.CopyTraits;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.util.Map;

/** The path on which a GPU reads the memory of another process of its host. */
public class IpcProvider implements TransportProvider {
    private static final int RANK = 100;

    private final Vendor vendor;

    protected IpcProvider(Vendor vendor) {
        this.vendor = vendor;
    }

    @Override
    public final String path() {
        return "local/" + vendor.kind() + "-ipc";
    }

    @Override
    public final int rank(CopyTraits copy) {
        return copy.sourceKind().equals(vendor.kind()) && copy.destinationKind().equals(vendor.kind()) ? RANK : 0;
    }

    @Override
    public final Puller start(Map<String, String> options) throws IOException {
        return new IpcPuller(vendor);
    }
}
