package io.kvbridge;

import io.kvbridge.internal.engine.Startup;
import io.kvbridge.internal.value.Setup;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** One process's or rank's end of every transfer. It owns the threads and connections, and knows every pool. */
public interface Bridge extends AutoCloseable {
    /**
     * Starts a bridge with a fresh random incarnation.
     *
     * @throws IOException if it cannot listen where the settings say
     * @throws IllegalArgumentException if the settings contradict each other or name an unknown option
     */
    static Bridge start(Settings settings) throws IOException {
        return Startup.start((Setup) settings);
    }

    /** The address that this bridge's tickets carry; empty if it does not listen. */
    Optional<String> address();

    /** Allocates a pool in host memory, one plane after another. {@link Pool#retire} or {@link #close} frees it. */
    Pool allocate(int planes, long blockBytes, int blocks);

    /** Allocates a pool on a GPU, which must stay open until the pool has retired. */
    Pool allocate(Gpu gpu, int planes, long blockBytes, int blocks);

    /**
     * Makes a pool of the caller's memory. The caller frees it, and only after {@link Pool#retire} has settled.
     *
     * @throws IllegalArgumentException if the planes are too short, lie on different devices, or overlap each other or
     *     another pool
     */
    Pool adopt(int blocks, List<Plane> planes);

    /**
     * Lets the ticket's holder read these views. The grant holds their blocks until it has settled, so the leases may
     * close at once. It succeeds when its transfer has finished.
     *
     * @throws ConflictException if a view overlaps an unsettled write
     * @throws IllegalStateException if this bridge does not listen or is closed, or a lease is closed
     */
    Grant grantRead(Options options, View... parts);

    /**
     * Lets holders of the ticket fill these views. It succeeds once every byte is filled, by however many writers.
     * After a failure the bytes are undefined.
     *
     * @throws ConflictException if a view overlaps another, or any unsettled access
     */
    Grant grantWrite(Options options, View... parts);

    /** Starts to use a ticket. It returns at once; copies wait for the owner to admit the transfer. */
    Transfer open(Ticket ticket, Options options);

    /** Reads each part of a read grant into the view at the same position, and finishes. */
    Operation read(Ticket ticket, Options options, View... destinations);

    /** As {@link #read(Ticket, Options, View...)}, with the default options. */
    default Operation read(Ticket ticket, View... destinations) {
        return read(ticket, Options.defaults(), destinations);
    }

    /** Fills each part of a write grant from the view at the same position, and finishes. */
    Operation write(Ticket ticket, Options options, View... sources);

    /** As {@link #write(Ticket, Options, View...)}, with the default options. */
    default Operation write(Ticket ticket, View... sources) {
        return write(ticket, Options.defaults(), sources);
    }

    /** Copies between two views of this bridge, in host or GPU memory, under the same rules as a transfer. */
    Operation copy(Options options, View from, View to);

    /**
     * Sends a message of up to 1 MiB to the handler ({@link Settings#onRequest}) of the bridge at an address. It is for
     * programs that have no channel of their own to pass tickets on.
     */
    Request request(String address, String message, Options options);

    /** False while anything is quarantined. */
    boolean healthy();

    /** Counters and latency histograms by peer, path and reason, and the measured rate to each peer. */
    Statistics statistics();

    /**
     * Every pool, lease, unsettled operation and link, and what each is waiting for. It is for people, and its wording
     * may change. It holds no secret, ticket or block's contents.
     */
    String dump();

    /**
     * Fails what is in flight, retires every pool and stops the threads. It waits no longer than the grace and drain
     * times; memory for which there is then no proof stays mapped, and {@link #healthy} is false.
     */
    @Override
    void close();
}
