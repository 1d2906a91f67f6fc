package io.kvbridge.spi;

import io.kvbridge.UnavailableException;

/** One kind of GPU, found with {@code ServiceLoader}. */
public interface DeviceProvider {
    String kind();

    /** How many devices there are, at least 1; otherwise it throws with the reason and the fix. */
    int count() throws UnavailableException;

    /** Opens a device. Each result is closed once. */
    Device open(int index) throws UnavailableException;
}
