package io.kvbridge.transport.nixl.internal;

import io.kvbridge.Bridge;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.transport.nixl.NixlAgent;
import io.kvbridge.transport.nixl.NixlNotification;
import io.kvbridge.transport.nixl.NixlPeer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent that plain peers know by name. It only trades notifications: it registers no memory, so its metadata opens
 * none, and it never reads, so it never has to be destroyed. Reads go through the bridge's readers.
 */
public final class PlainAgent implements NixlAgent {
    private static final BiConsumer<Map<String, PlainPeer>, PlainPeer> ADD_PEER =
            (all, added) -> all.put(added.name(), added);
    private static final Logger LOG = LoggerFactory.getLogger(PlainAgent.class);
    private static final int MAX_NAME_LENGTH = 1024;
    private static final int MAX_PEERS = 4096;
    private static final long FIRST_POLL_NANOS = 20_000;
    private static final long SLOWEST_POLL_NANOS = 2_000_000;

    private final ForeignReads bridge;
    private final NixlPuller puller;
    private final String name;
    private final byte[] metadata;

    private final ReentrantLock lock = new ReentrantLock();
    private final Agent agent;
    private final Map<String, PlainPeer> peers = new HashMap<>();
    private final Queue<NixlNotification> inbox = new ArrayDeque<>();
    private boolean closed;

    private PlainAgent(ForeignReads bridge, NixlPuller puller, String name, Agent agent) throws IOException {
        this.bridge = bridge;
        this.puller = puller;
        this.name = name;
        this.agent = agent;
        metadata = agent.address();
    }

    public static NixlAgent start(Bridge bridge, String name) throws IOException {
        if (name.isEmpty() || name.length() > MAX_NAME_LENGTH || name.indexOf('\0') >= 0) {
            throw new IllegalArgumentException(
                    "a NIXL agent's name must have 1 to " + MAX_NAME_LENGTH + " characters, none of them NUL");
        }
        if (!(bridge instanceof ForeignReads reads)) {
            throw new IllegalArgumentException("the bridge must come from Bridge.start, and this is a "
                    + bridge.getClass().getName());
        }
        NixlPuller puller = (NixlPuller) reads.puller(NixlProvider.PATH);
        Agent agent = Agent.create(name, puller.backend(), true);
        try {
            PlainAgent started = new PlainAgent(reads, puller, name, agent);
            puller.plainAgents().add(started);
            puller.checkOpen();
            return started;
        } catch (IOException | RuntimeException | Error e) {
            agent.close();
            throw e;
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public byte[] metadata() {
        return metadata.clone();
    }

    @Override
    public NixlPeer connect(byte[] peerMetadata) throws IOException {
        Metadata parsed = Metadata.parse(peerMetadata);
        if (parsed.agent().equals(name)) {
            throw new IOException("the NIXL peer has this agent's own name; every agent needs its own");
        }
        // Reads from the earlier incarnation may have stalled, and would keep the new metadata from loading.
        disconnect(parsed.agent());
        // A reader tries it first. Metadata that fails to load can ruin an agent, and only a reader's can be replaced.
        PeerConnection connection = puller.connection(parsed);
        try {
            connection.connect();
            return admit(new PlainPeer(this, bridge, puller, connection), parsed);
        } catch (IOException | RuntimeException | Error e) {
            connection.close();
            throw e;
        }
    }

    @Override
    public Optional<NixlNotification> receive(Duration timeout) throws IOException, InterruptedException {
        long timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
        long startNanos = System.nanoTime();
        for (long pauseNanos = FIRST_POLL_NANOS; ; pauseNanos = Math.min(2 * pauseNanos, SLOWEST_POLL_NANOS)) {
            NixlNotification next = poll();
            long waitedNanos = System.nanoTime() - startNanos;
            if (next != null || waitedNanos >= timeoutNanos) {
                return Optional.ofNullable(next);
            }
            TimeUnit.NANOSECONDS.sleep(Math.min(pauseNanos, timeoutNanos - waitedNanos));
        }
    }

    @Override
    public void close() {
        lock.lock();
        try {
            closed = true;
            peers.values().forEach(peer -> peer.connection().close());
            peers.clear();
            puller.plainAgents().remove(this);
            agent.close();
        } catch (IOException e) {
            LOG.warn("A NIXL agent is left behind", e);
        } finally {
            lock.unlock();
        }
    }

    void send(PlainPeer peer, byte[] message) throws IOException {
        lock.lock();
        try {
            if (!peer.equals(peers.get(peer.name()))) {
                throw new IOException("the connection to the NIXL peer is closed");
            }
            Notifications.send(agent, peer.name(), message);
        } finally {
            lock.unlock();
        }
    }

    void disconnect(PlainPeer peer) {
        Shortage.Step<String, IOException> unload = agent::unload;
        lock.lock();
        try {
            if (peers.remove(peer.name(), peer)) {
                peer.connection().close();
                Shortage.outlast(peer.name(), unload);
            }
        } catch (IOException e) {
            LOG.warn("A NIXL peer's metadata stays loaded", e);
        } finally {
            lock.unlock();
        }
    }

    private void disconnect(String peer) {
        lock.lock();
        try {
            Optional.ofNullable(peers.get(peer)).ifPresent(this::disconnect);
        } finally {
            lock.unlock();
        }
    }

    private PlainPeer admit(PlainPeer peer, Metadata peerMetadata) throws IOException {
        lock.lock();
        try {
            checkOpen();
            disconnect(peer.name());
            if (peers.size() >= MAX_PEERS) {
                throw new IOException("a NIXL agent may have " + MAX_PEERS + " peers; close those that are gone");
            }
            agent.load(peer.name(), peerMetadata.blob());
            Shortage.outlast(peers, peer, ADD_PEER);
            return peer;
        } finally {
            lock.unlock();
        }
    }

    private @Nullable NixlNotification poll() throws IOException {
        lock.lock();
        try {
            checkOpen();
            if (inbox.isEmpty()) {
                Notifications.collect(agent, inbox);
            }
            return inbox.poll();
        } finally {
            lock.unlock();
        }
    }

    private void checkOpen() throws IOException {
        if (closed) {
            throw new IOException("the NIXL agent is closed");
        }
    }
}
