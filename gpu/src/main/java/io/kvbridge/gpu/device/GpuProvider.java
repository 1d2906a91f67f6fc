package io.kvbridge.gpu.device;

import io.kvbridge.UnavailableException;
import io.kvbridge.gpu.driver.Vendor;
import io.kvbridge.spi.DeviceProvider;
import java.io.IOException;

/** Opens one vendor's devices. */
public class GpuProvider implements DeviceProvider {
    private final Vendor vendor;

    protected GpuProvider(Vendor vendor) {
        this.vendor = vendor;
    }

    @Override
    public final String kind() {
        return vendor.kind();
    }

    @Override
    public final int count() throws UnavailableException {
        return vendor.count();
    }

    @Override
    public final GpuDevice open(int index) throws UnavailableException {
        return open(index, Windows.DEFAULT);
    }

    /** Tests shrink the windows, to reach every boundary with few bytes. */
    public final GpuDevice open(int index, Windows windows) throws UnavailableException {
        int count = count();
        if (index < 0 || index >= count) {
            throw new UnavailableException(
                    "there is no " + kind() + " device " + index + ": the driver sees " + count + ", counted from 0");
        }
        try {
            return new GpuDevice(kind(), index, vendor.simulated(), DeviceThread.start(vendor, index, windows));
        } catch (IOException e) {
            throw new UnavailableException(kind() + " device " + index + " did not open: " + e.getMessage());
        }
    }
}
