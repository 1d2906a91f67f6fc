package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One end of a session. A worker creates and connects its queues, the I/O thread reads through them, and the keeper
 * destroys them, in that order.
 */
final class RdmaSession implements Puller.Session, Reader.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaSession.class);
    private static final String CLOSED = "the RDMA session was closed";

    /** What the sessions of a bridge have in common. */
    record Shared(RdmaOptions options, IoThread io, Keeper keeper, LinkHistory history) {}

    private final Shared shared;
    private final List<Rail> rails;
    private final boolean reads;
    private final Consumer<String> broken;
    private final SessionQueues queues;

    /** Held while queues are made, connected or destroyed. */
    private final ReentrantLock changing = new ReentrantLock();

    private final AtomicBoolean replaced = new AtomicBoolean();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final CompletableFuture<Boolean> fenced = new CompletableFuture<>();
    private final CountDownLatch destroyed = new CountDownLatch(1);
    private volatile @Nullable SessionAddress address;
    private volatile List<Rail> linkedRails = List.of();
    private volatile @Nullable Reader reader;
    private volatile List<Pull> awaitingFence = List.of();
    private boolean warned;

    RdmaSession(Shared shared, List<Rail> rails, boolean reads, Consumer<String> broken) {
        this.shared = shared;
        this.rails = rails;
        this.reads = reads;
        this.broken = broken;
        queues = new SessionQueues(rails, shared.options, reads);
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

    /** The rails that it would miss. Before it is connected there are none: a dead one will just not answer. */
    List<Rail> linkedRails() {
        return linkedRails;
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
        String refusal = "the rails here, " + ours.rails() + ", and the peer's, " + peer.rails()
                + ", differ in protocol or address family; see rdma.gid-type and rdma.address-family";
        List<Lane> lanes = new ArrayList<>();
        changing.lock();
        try {
            for (Link link : reads ? Link.between(ours, peer) : Link.between(peer, ours)) {
                requireOpen();
                try {
                    lanes.addAll(queues.connect(link, peer));
                } catch (VerbsException e) {
                    Endpoint near = ours.rails().get((reads ? link.reader() : link.source()).rail());
                    Endpoint far = peer.rails().get((reads ? link.source() : link.reader()).rail());
                    refusal = "cannot connect " + near + " to " + far + ": " + e.getMessage();
                    leaveOut(near, far, refusal);
                }
            }
            if (lanes.isEmpty()) {
                throw new IOException(refusal);
            }
            linkedRails = lanes.stream().map(lane -> lane.rail).distinct().toList();
            reader = reads ? new Reader(lanes, shared.options, this) : null;
        } finally {
            changing.unlock();
        }
    }

    @Override
    public Runnable pull(RunPairs runs, byte[] peerKey, Puller.Registration destination, Completion completion) {
        Reader connected = Objects.requireNonNull(reader, "only the connected, reading end of a session can pull");
        Pull pull;
        try {
            pull = new Pull(runs, new RegionTable(peerKey), (RdmaRegistration) destination, completion);
        } catch (ProtocolException e) {
            completion.failed(String.valueOf(e.getMessage()));
            completion.stopped();
            return () -> {};
        }
        Runnable refuse = () -> {
            pull.fail(CLOSED);
            pull.stop();
        };
        Runnable start = () -> {
            if (closed.get()) {
                refuse.run();
            } else {
                connected.add(pull);
                shared.io.drive(connected);
            }
        };
        if (!shared.io.mailbox.post(start)) {
            refuse.run();
        }
        return () -> shared.io.mailbox.post(() -> connected.cancel(pull));
    }

    @Override
    public boolean stopsReaders() {
        return true;
    }

    @Override
    public void close(Runnable readersStopped) {
        fenced.thenRun(readersStopped).exceptionally(e -> {
            LOG.error("The report of a closed RDMA session failed", e);
            return null;
        });
        if (closed.compareAndSet(false, true)) {
            // By way of the I/O thread, which must have let go of the queues before they are destroyed.
            shared.io.mailbox.post(() -> {
                Reader connected = reader;
                awaitingFence = connected == null ? List.of() : connected.abandon(CLOSED);
                shared.keeper.destroy(this);
            });
        }
    }

    /** Asks the core for a fresh session, once. */
    void replace(String cause) {
        if (!closed.get() && replaced.compareAndSet(false, true)) {
            LOG.info("Replacing an RDMA session: {}", cause);
            broken.accept(cause);
        }
    }

    /** On the keeper's thread. False if it has to be tried again. */
    boolean tryDestroy() {
        if (!changing.tryLock()) {
            return false;
        }
        try {
            try {
                queues.destroyQueuePairs();
            } finally {
                changing.unlock();
            }
            awaitingFence.forEach(Pull::stop);
            fenced.complete(true);
            queues.destroyCompletionQueues();
            destroyed.countDown();
            return true;
        } catch (VerbsException e) {
            if (!warned) {
                warned = true;
                LOG.warn("An RDMA session cannot be destroyed yet: {}", e.getMessage());
            }
            return false;
        }
    }

    @Override
    public void answered(Lane lane) {
        shared.history.answered(lane.rail.endpoint(), lane.peer);
    }

    @Override
    public void unreachable(Lane lane, String cause) {
        leaveOut(lane.rail.endpoint(), lane.peer, cause);
    }

    @Override
    public void failed(String cause) {
        replace(cause);
    }

    private void leaveOut(Endpoint near, Endpoint far, String cause) {
        if (shared.history.everAnswered(near, far)) {
            LOG.warn("Leaving out a link: {}", cause);
            shared.keeper.after(shared.options.rejoinNanos, () -> replace("trying " + near + " to " + far + " again"));
        } else {
            LOG.debug("Leaving out a link: {}", cause);
        }
    }

    private void requireOpen() throws IOException {
        if (closed.get()) {
            throw new IOException(CLOSED);
        }
    }
}
