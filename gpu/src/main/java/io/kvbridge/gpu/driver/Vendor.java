package io.kvbridge.gpu.driver;

import io.kvbridge.UnavailableException;
import java.io.IOException;

/** One vendor's driver library. Making one, and asking its kind, loads nothing. */
public interface Vendor {
    String kind();

    /**
     * How many devices there are, at least 1.
     *
     * @throws UnavailableException with the reason and the fix, if there are none
     * @throws IOException if a shortage kept the driver from starting this time
     */
    int count() throws IOException;

    /** True if the library is a test double. */
    boolean simulated() throws IOException;

    /** Whether its IPC handles name their process by its id, and so mean nothing in another PID namespace. */
    boolean sharesByProcessId();

    /** Opens one of the {@link #count} devices, on a platform thread. */
    Driver open(int index) throws IOException;
}
