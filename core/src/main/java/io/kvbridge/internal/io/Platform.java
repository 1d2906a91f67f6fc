package io.kvbridge.internal.io;

import io.kvbridge.internal.value.Address;
import io.kvbridge.spi.Device;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;

/** The sockets, threads, clock and chance that a bridge runs on. The simulator brings its own. */
public interface Platform {
    Monitor monitor();

    Buffers buffers();

    RandomGenerator random();

    /** The host as a device, copying on this platform's threads. */
    Device host();

    /** Connects, then attaches a socket to the connection or closes it. It does not block. */
    void dial(Address address, Connection connection);

    /** As {@link #dial(Address, Connection)}, to the very host that another socket has reached. */
    void dialAgain(Socket sibling, Connection connection);

    /** Runs a task that may block, without the lock. */
    void background(Runnable task);

    /** Waits until {@code done}: by driving the connections for a while if it can, and otherwise by {@code block}. */
    void await(BooleanSupplier done, Runnable block);
}
