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
        try {
            return vendor.count();
        } catch (IOException e) {
            throw new UnavailableException(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public final GpuDevice open(int index) throws UnavailableException {
        return open(index, WindowSizes.DEFAULT);
    }

    /** Tests shrink the windows, to reach every boundary with few bytes. */
    public final GpuDevice open(int index, WindowSizes windows) throws UnavailableException {
        int count = count();
        if (index < 0 || index >= count) {
            throw new UnavailableException(
                    "there is no " + kind() + " device " + index + ": the driver sees " + count + ", counted from 0");
        }
        try {
            boolean simulated = vendor.simulated();
            DeviceThread thread = DeviceThread.start(vendor, index, windows);
            try {
                return new GpuDevice(kind(), index, simulated, thread);
            } catch (OutOfMemoryError e) {
                thread.close();
                throw e;
            }
        } catch (IOException e) {
            throw new UnavailableException(kind() + " device " + index + " did not open: " + e.getMessage());
        }
    }
}
