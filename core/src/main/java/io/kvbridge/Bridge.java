package io.kvbridge;

import io.kvbridge.internal.bridge.Startup;
import io.kvbridge.internal.value.SettingsImpl;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/**
 * One process's or rank's end of every transfer. It owns the threads and connections, and knows every pool. Start one,
 * share it between threads, and close it last.
 *
 * <p>Paths come from the transport modules on the class path or module path, so depend on
 * {@code kvbridge-transport-tcp} at least: with none, every transfer fails with {@link Reason#NO_PATH}. Once the bridge
 * is closed, starting an operation or making a pool throws {@link IllegalStateException}.
 */
public interface Bridge extends AutoCloseable {
    /**
     * Starts a bridge with a fresh random incarnation, and returns once it listens, if it is to. Its threads do not
     * keep the JVM alive.
     *
     * @throws IOException if it cannot listen where the settings say
     * @throws IllegalArgumentException if the settings contradict each other or name an unknown option
     */
    static Bridge start(Settings settings) throws IOException {
        return Startup.start((SettingsImpl) settings);
    }

    /** The address that this bridge's tickets carry; empty if it does not listen. */
    Optional<String> address();

    /**
     * Allocates a pool in zeroed host memory, one plane after another, and blocks while it does. The bridge owns the
     * memory: {@link Pool#retire} or {@link #close} frees it.
     *
     * @param blockBytes the length of one block in one plane
     * @throws java.io.UncheckedIOException if there is not enough memory
     */
    Pool allocate(int planes, long blockBytes, int blocks);

    /**
     * As {@link #allocate(int, long, int)}, on a GPU and not zeroed. The GPU must stay open until the pool has retired.
     */
    Pool allocate(Gpu gpu, int planes, long blockBytes, int blocks);

    /**
     * As {@link #allocate(int, long, int)}, in host memory that is pinned for a GPU and lies on its NUMA node. The GPU copies
     * to and from such a pool without the CPU. It must stay open until the pool has retired.
     */
    Pool allocatePinned(Gpu gpu, int planes, long blockBytes, int blocks);

    /**
     * Makes a pool of the caller's memory, without copying it. The caller frees it, and only after {@link Pool#retire}
     * has settled. It may block while a GPU's driver checks the pointers.
     *
     * @throws IllegalArgumentException if the planes are too short, lie on different devices, or overlap each other or
     *     another pool
     */
    Pool adopt(int blocks, List<Plane> planes);

    /**
     * Lets the ticket's holder read these views. The grant holds their blocks until it has settled, so the leases may
     * close at once; do not change the bytes until then, except behind a {@link Gate}. It succeeds when its transfer
     * has finished, and fails at its deadline if nobody uses the ticket.
     *
     * @throws ConflictException if a view overlaps an unsettled write
     * @throws IllegalStateException if this bridge does not listen, or a lease is closed
     */
    Grant grantRead(Options options, View... parts);

    /**
     * Lets holders of the ticket fill these views. The grant holds their blocks until it has settled; leave the bytes
     * alone until then. It succeeds once every byte is filled, by however many writers. After a failure the bytes are
     * undefined.
     *
     * @throws ConflictException if a view overlaps another, or any unsettled access
     * @throws IllegalStateException if this bridge does not listen, or a lease is closed
     */
    Grant grantWrite(Options options, View... parts);

    /**
     * Starts to use a ticket. It returns at once; copies wait for the owner to admit the transfer.
     *
     * <p>To turn a ticket down, close the transfer straight away. The grant then fails, unless it is
     * {@linkplain Options#reusable reusable}, and its owner gets the blocks back without waiting for its deadline.
     */
    Transfer open(Ticket ticket, Options options);

    /**
     * Starts to read each part of a read grant into the view at the same position, as one transfer. The views' blocks
     * stay held until it has settled, and after a failure their bytes are undefined.
     *
     * @throws ConflictException if a view overlaps an unsettled access
     * @throws IllegalArgumentException if it is a write grant, or the views differ from its parts in number or shape
     */
    Operation read(Ticket ticket, Options options, View... destinations);

    /** As {@link #read(Ticket, Options, View...)}, with the default options. */
    default Operation read(Ticket ticket, View... destinations) {
        return read(ticket, Options.defaults(), destinations);
    }

    /**
     * Starts to fill each part of a write grant from the view at the same position, as one transfer. The views' blocks
     * stay held until it has settled; do not change their bytes until then.
     *
     * @throws ConflictException if a view overlaps an unsettled write
     * @throws IllegalArgumentException if it is a read grant, or the views differ from its parts in number or shape
     */
    Operation write(Ticket ticket, Options options, View... sources);

    /** As {@link #write(Ticket, Options, View...)}, with the default options. */
    default Operation write(Ticket ticket, View... sources) {
        return write(ticket, Options.defaults(), sources);
    }

    /**
     * Starts a copy between two views of this bridge, in host or GPU memory. Both stay held until it has settled, and
     * after a failure the destination's bytes are undefined.
     *
     * @throws ConflictException if the destination overlaps an unsettled access, or the source an unsettled write
     * @throws IllegalArgumentException if the shapes differ, or the views lie on two kinds of GPU
     */
    Operation copy(Options options, View from, View to);

    /**
     * Sends a message of up to 1 MiB to the handler ({@link Settings#onRequest}) of the bridge at an address. It is for
     * programs that have no channel of their own to pass tickets on.
     */
    Request request(String address, String message, Options options);

    /**
     * Sends up to 1 MiB to a service ({@link #serve}) of the bridge at an address. The message is copied. The
     * request fails with {@link Reason#REFUSED} if there is no such service, or if its handler fails.
     */
    Request request(String address, String service, byte[] message, Options options);

    /**
     * Answers the requests that name this service. The handler runs on the callback executor, and its stage may
     * complete later, on any thread, with a reply of up to 1 MiB. Do not change the reply's bytes afterwards. If the
     * handler throws or its stage fails, the caller gets {@link Reason#REFUSED} with the exception's message.
     *
     * @throws IllegalStateException if this bridge does not listen, or already has a service of that name
     */
    Service serve(String name, Function<Call, CompletionStage<byte[]>> handler);

    /**
     * False while anything is quarantined, and for good once the bridge has stopped after an internal failure. A
     * stopped bridge keeps every block held, and its calls throw {@link IllegalStateException}.
     */
    boolean healthy();

    /** Counters and latency histograms by peer, path and reason, and the measured rate to each peer. */
    Statistics statistics();

    /**
     * Every pool, lease, unsettled operation and link, and what each is waiting for. It is for people, and its wording
     * may change. It holds no secret, ticket or block's contents. The bridge pauses while it is written.
     */
    String dump();

    /**
     * Waits until no operation is unsettled and no request unanswered, for a graceful stop. It cancels and refuses
     * nothing, so stop starting work first, and call {@link #close} afterwards.
     *
     * @return false if the time ran out, the thread was interrupted, or the bridge has stopped
     */
    boolean drain(Duration timeout);

    /** Fails what is in flight, retires every pool, stops the threads, and waits for all that, about as long as the
     * grace and drain times at most. Closing twice is harmless.
     *
     * <p>If the bridge is {@link #healthy} afterwards, nothing can touch any pool, and the caller may free what it
     * adopted. If not, some memory has no such proof and must stay mapped. Actions on stages may still be running, or
     * about to run, when this returns.
     */
    @Override
    void close();
}
