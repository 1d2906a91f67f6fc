package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TaskThread;
import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One end of a session. A worker creates and connects its queues, the I/O threads read through them, and the event thread
 * destroys them, in that order. Rail pairs that may not be wired are connected in the background, while it is in use.
 */
final class RdmaSession implements Puller.Session {
    private static final BiConsumer<RdmaSession, String> REPLACE = RdmaSession::replace;
    private static final Logger LOG = LoggerFactory.getLogger(RdmaSession.class);
    private static final String CLOSED = "the RDMA session was closed";

    /** What the sessions of a bridge have in common. */
    record Shared(
            RdmaOptions options,
            List<IoThread> io,
            EventThread events,
            TaskThread connector,
            RailPairHistory history) {}

    private final Shared shared;
    private final List<Rail> rails;
    private final boolean reads;
    private final Consumer<String> broken;
    private final SessionQueues queues;

    /** Held while queues are made, connected or destroyed. It guards {@link #unconnected}. */
    private final ReentrantLock changing = new ReentrantLock();

    private final List<SessionQueues.PairEnd> unconnected = new ArrayList<>();
    private final Set<Rail> connectedRails = ConcurrentHashMap.newKeySet();

    // Made now, so that closing needs no memory.
    private final List<Task> abandonReads;
    private final Task destroy = new Task(this::destroy);
    private final Task connectNext = new Task(this::connectNext);

    private final AtomicBoolean replaced = new AtomicBoolean();
    private final CountDownLatch destroyed = new CountDownLatch(1);
    private volatile boolean closed;
    private volatile @Nullable SessionAddress address;
    private volatile @Nullable ReadRouter reader;
    private final AtomicReferenceArray<List<RdmaRead>> awaitingFence;
    private volatile @Nullable Runnable readersStopped;
    private boolean fenced;
    private boolean warned;

    RdmaSession(Shared shared, List<Rail> rails, boolean reads, Consumer<String> broken) {
        this.shared = shared;
        this.rails = rails;
        this.reads = reads;
        this.broken = broken;
        queues = new SessionQueues(rails, shared.options, reads);
        abandonReads = IntStream.range(0, shared.io.size())
                .mapToObj(thread -> new Task(() -> abandonReads(thread)))
                .toList();
        awaitingFence = new AtomicReferenceArray<>(shared.io.size());
    }

    void create() throws IOException {
        changing.lock();
        try {
            requireOpen();
            address = queues.create();
        } finally {
            changing.unlock();
        }
    }

    List<Rail> rails() {
        return rails;
    }

    /** The rails whose loss breaks it. Before it is connected there are none: a dead one will just not answer. */
    Set<Rail> connectedRails() {
        return connectedRails;
    }

    boolean owns(long queue) {
        return queues.owns(queue);
    }

    /** True once nothing of it is left on any device. */
    boolean awaitDestroyed(long nanos) throws InterruptedException {
        return destroyed.await(nanos, TimeUnit.NANOSECONDS);
    }

    @Override
    public byte[] address() throws IOException {
        return Objects.requireNonNull(address).encode();
    }

    @Override
    public void connect(byte[] peerAddress) throws IOException {
        SessionAddress ours = Objects.requireNonNull(address);
        SessionAddress peer = SessionAddress.decode(peerAddress);
        SessionAddress readerAddress = reads ? ours : peer;
        SessionAddress sourceAddress = reads ? peer : ours;
        String refusal = "the rails here, " + ours.rails() + ", and the peer's, " + peer.rails()
                + ", differ in protocol or address family; see rdma.gid-type and rdma.address-family";
        changing.lock();
        try {
            requireOpen();
            int expected = 0;
            for (RailPair pair : RailPair.between(readerAddress, sourceAddress)) {
                int position = pair.expectedToConnect(readerAddress, sourceAddress) ? expected++ : unconnected.size();
                unconnected.add(position, queues.endOf(pair, peer));
            }
            reader = reads && !unconnected.isEmpty()
                    ? new ReadRouter(queues.sendQueues(), shared.io, shared.options, this)
                    : null;
            for (; !unconnected.isEmpty() && (expected > 0 || connectedRails.isEmpty()); expected--) {
                requireOpen();
                refusal = Objects.requireNonNullElse(connect(unconnected.removeFirst()), refusal);
            }
            if (connectedRails.isEmpty()) {
                throw new IOException(refusal);
            }
            if (!unconnected.isEmpty()) {
                shared.connector.execute(connectNext);
            }
        } finally {
            changing.unlock();
        }
    }

    /** Returns why it failed, or null. */
    private @Nullable String connect(SessionQueues.PairEnd end) throws VerbsException {
        try {
            queues.connect(end);
        } catch (VerbsException e) {
            if (e.shortage()) {
                throw e;
            }
            String cause = "cannot connect " + end.rail().endpoint() + " to " + end.far() + ": " + e.getMessage();
            shared.history.failedToConnect(end.rail().endpoint(), end.far());
            leaveOut(end.rail().endpoint(), end.far(), cause);
            tellReader(end, false);
            return cause;
        }
        connectedRails.add(end.rail());
        tellReader(end, true);
        return null;
    }

    /** One pair at a time, so that sessions take turns on the thread, and a fence waits for one pair at most. */
    private void connectNext() {
        changing.lock();
        try {
            if (closed || unconnected.isEmpty()) {
                return;
            }
            SessionQueues.PairEnd end = unconnected.removeFirst();
            boolean wired = !shared.history.seemsUnwired(end.rail().endpoint(), end.far()) && connect(end) == null;
            if (!wired) {
                tellReader(end, false);
            }
            // A rail that reaches one of the peer's and not another is on a rail-only fabric, and reaches no more.
            if (!wired && connectedRails.contains(end.rail())) {
                unconnected.stream()
                        .filter(other -> other.rail().equals(end.rail()))
                        .forEach(other -> tellReader(other, false));
                unconnected.removeIf(other -> other.rail().equals(end.rail()));
            }
            shared.connector.execute(connectNext);
        } catch (VerbsException | RuntimeException | Error e) {
            unconnected.clear();
            Shortage.outlast(this, Shortage.describe(e), REPLACE);
            Shortage.report(e);
        } finally {
            changing.unlock();
        }
    }

    private void tellReader(SessionQueues.PairEnd end, boolean succeeded) {
        ReadRouter told = reader;
        if (told != null) {
            told.connected(end.sendQueues(), succeeded);
        }
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        ReadRouter router = Objects.requireNonNull(reader, "only the connected, reading end of a session can pull");
        String refusal = CLOSED;
        try {
            Runnable cancel = closed
                    ? null
                    : router.start(
                            new RdmaRead(runs, new RegionTable(peerKey), (RdmaRegistration) destination, completion));
            if (cancel != null) {
                return cancel;
            }
        } catch (ProtocolException | OutOfMemoryError e) {
            refusal = Shortage.describe(e);
        }
        completion.failed(refusal);
        completion.stopped();
        return Task.NOTHING;
    }

    @Override
    public boolean stopsReaders() {
        return true;
    }

    @Override
    public void close(Runnable onFenced) {
        boolean already;
        synchronized (this) {
            already = fenced;
            if (!already) {
                readersStopped = onFenced;
            }
        }
        if (already) {
            onFenced.run();
        }
        close();
    }

    /** It goes by way of the I/O threads, which must have let go of the queues before they are destroyed. */
    synchronized void close() {
        if (!closed) {
            shared.io.getFirst().mailbox.post(abandonReads.getFirst());
            closed = true;
        }
    }

    /** Asks the core for a fresh session, once. If it throws, it may be called again. */
    void replace(String cause) {
        if (!closed && replaced.compareAndSet(false, true)) {
            try {
                LOG.info("Replacing an RDMA session: {}", cause);
                broken.accept(cause);
            } catch (OutOfMemoryError e) {
                replaced.set(false);
                throw e;
            }
        }
    }

    /** On each I/O thread in turn. The first may get here before {@link #close()} has marked the session closed. */
    private void abandonReads(int thread) {
        closed = true;
        ReadRouter router = reader;
        if (router != null) {
            router.refuseAll(CLOSED);
        }
        awaitingFence.set(thread, router == null ? List.of() : router.abandon(shared.io.get(thread), CLOSED));
        if (thread + 1 < shared.io.size()) {
            shared.io.get(thread + 1).mailbox.post(abandonReads.get(thread + 1));
        } else {
            shared.events.mailbox.post(destroy);
        }
    }

    /** On the event thread. It goes on trying for as long as it cannot. */
    private void destroy() {
        if (!changing.tryLock()) {
            shared.events.after(EventThread.RETRY_NANOS, destroy);
            return;
        }
        try {
            boolean proven;
            try {
                proven = queues.destroyQueuePairs();
            } finally {
                changing.unlock();
            }
            if (proven) {
                giveProof();
            } else {
                LOG.warn("An RDMA device has had a fatal error, so nothing proves that its reads have stopped");
            }
            queues.destroyCompletionQueues();
            shared.events.sessions().remove(this);
            destroyed.countDown();
        } catch (VerbsException e) {
            if (!warned) {
                LOG.warn("An RDMA session cannot be destroyed yet: {}", e.getMessage());
                warned = true;
            }
            shared.events.after(EventThread.RETRY_NANOS, destroy);
        }
    }

    private void giveProof() {
        for (int thread = 0; thread < awaitingFence.length(); thread++) {
            awaitingFence.get(thread).forEach(RdmaRead::stop);
        }
        synchronized (this) {
            fenced = true;
        }
        Runnable waiting = readersStopped;
        if (waiting != null) {
            waiting.run();
            readersStopped = null;
        }
    }

    void answered(SendQueue sendQueue) {
        shared.history.answered(sendQueue.rail.endpoint(), sendQueue.peer);
    }

    void leaveOut(RailAddress near, RailAddress far, String cause) {
        if (shared.history.everAnswered(near, far)) {
            LOG.warn("Leaving out a rail pair: {}", cause);
            shared.events.after(
                    shared.options.rejoinNanos, new Task(() -> replace("trying " + near + " to " + far + " again")));
        } else {
            LOG.debug("Leaving out a rail pair: {}", cause);
        }
    }

    private void requireOpen() throws IOException {
        if (closed) {
            throw new IOException(CLOSED);
        }
    }
}
