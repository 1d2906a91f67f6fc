package io.kvbridge.internal.io;

import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Waiter;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.value.Address;
import io.kvbridge.spi.Device;
import java.util.random.RandomGenerator;

/** The sockets, threads, clock and randomness that a bridge runs on. The simulator brings its own. */
public interface Platform extends Waiter {
    Monitor monitor();

    Workers workers();

    /** Any thread may use it, and it makes no system call. */
    RandomGenerator random();

    /** The host as a device, copying on this platform's threads. */
    Device host();

    /** Connects, then attaches a socket to the connection or closes it. It does not block, and needs no lock. */
    void dial(Address address, Connection connection);

    /** As {@link #dial(Address, Connection)}, to the very host that another socket has reached. */
    void dialAgain(Socket sibling, Connection connection);

    /** Starts to close the listener and every socket. It does not block. */
    void disconnect();

    /** Disconnects and ends the threads, waiting at most this long for each kind of thread. */
    void stop(long patienceNanos);
}
