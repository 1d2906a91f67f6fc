package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The reads of one reader, and the agent that carries them. Only the reader's thread touches it, and any call may block.
 *
 * <p>When a read must be forced, or NIXL reports an error, the scheduler stops posting and gives the windows in flight a
 * moment to end. Then it destroys the agent. Reads that had not failed go on with the next agent.
 */
final class ReadScheduler {
    private static final Logger LOG = LoggerFactory.getLogger(ReadScheduler.class);

    /** About what a new agent costs. It also spares a source that would abort if its reader left in mid-read. */
    private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    /**
     * Over RDMA each unloading of a peer leaves a queue pair at both ends, until the agent is destroyed. So it is replaced at
     * the first idle moment after this many, or under load after sixteen times as many.
     */
    static final int UNLOADS_PER_AGENT = 64;

    private final AgentSupply agents;
    private final Map<String, PeerQueue> byPeer = new HashMap<>();
    private final List<PeerQueue> queues = new ArrayList<>();
    private final Set<NixlRead> forced = new HashSet<>();
    private final NixlRead[] active = new NixlRead[PeerQueue.ACTIVE_READS];
    private @Nullable ReadingAgent agent;
    private boolean hadAgent;
    private boolean agentUnusable;
    private long fenceAtNanos;

    ReadScheduler(AgentSupply agents) {
        this.agents = agents;
    }

    boolean idle() {
        return queues.isEmpty() && !agentUnusable;
    }

    void add(NixlRead read) {
        queueOf(read.connection()).add(read);
    }

    void cancel(NixlRead read, boolean force, String cause) {
        PeerQueue queue = byPeer.get(read.connection().peer());
        if (queue != null && queue.contains(read)) {
            read.fail(cause);
            if (read.done()) {
                stop(read, queue);
            } else if (force) {
                startFence();
                forced.add(read);
            }
        }
    }

    /** Forces a connection's reads, and lets go of its peer. */
    void close(PeerConnection connection, String cause) {
        for (NixlRead read : queueOf(connection).all()) {
            if (read.connection().equals(connection)) {
                cancel(read, true, cause);
            }
        }
        if (agent != null) {
            agent.remote(connection.peer()).forgetAll();
        }
    }

    void forget(PeerConnection connection, long generation) {
        if (agent != null) {
            agent.remote(connection.peer()).forget(generation);
            queueOf(connection);
        }
    }

    void deregister(NixlRegistration destination) {
        try {
            if (agent != null) {
                agent.deregister(destination);
            }
        } catch (IOException e) {
            discardAgent();
        }
    }

    /** Fails every read, and has the agent destroyed. */
    void failAll(String cause) {
        discardAgent();
        queues.forEach(queue -> queue.all().forEach(read -> read.fail(cause)));
    }

    /** Does a little for every peer, and says whether anything moved. */
    boolean step() {
        boolean moved = false;
        // By index, so that spinning makes no garbage.
        for (int i = 0; i < queues.size(); ) {
            PeerQueue queue = queues.get(i);
            moved |= step(queue);
            if (queue.isEmpty()) {
                queues.remove(i);
                byPeer.remove(queue.peer(), queue);
            } else {
                i++;
            }
        }
        if (agent != null && agent.agent.unloads() >= (queues.isEmpty() ? 1 : 16) * UNLOADS_PER_AGENT) {
            discardAgent();
        }
        if (fencing() && (System.nanoTime() - fenceAtNanos >= 0 || reads().noneMatch(NixlRead::draining))) {
            fence();
            return true;
        }
        return moved;
    }

    private boolean step(PeerQueue queue) {
        String peer = queue.peer();
        int count = queue.copyActive(active);
        boolean moved = false;
        boolean inFlight = false;
        for (int i = 0; i < count; i++) {
            moved |= poll(active[i], queue);
            inFlight |= active[i].inFlight();
        }
        if (!inFlight && !fencing()) {
            dropIfStale(peer);
        }
        // A read that needs other metadata holds back every post to its peer until the last window has ended.
        boolean held = inFlight && !allLoaded(count);
        for (int i = 0; i < count; i++) {
            NixlRead read = active[i];
            if (read.wantsToPost() && !held && !fencing() && (!inFlight || loaded(read))) {
                post(read, queue);
                inFlight |= read.inFlight();
                moved = true;
            } else if (read.needsCheck()) {
                postCheck(read, queue);
                moved = true;
            }
            if (read.done()) {
                stop(read, queue);
                moved = true;
            }
        }
        Arrays.fill(active, null);
        if (queue.isEmpty() && !fencing()) {
            dropIfStale(peer);
        }
        return moved;
    }

    private boolean allLoaded(int count) {
        for (int i = 0; i < count; i++) {
            if (active[i].wantsToPost() && !loaded(active[i])) {
                return false;
            }
        }
        return true;
    }

    private boolean loaded(NixlRead read) {
        ReadPlan plan = read.plan();
        return agent != null
                && agent.remote(read.connection().peer())
                        .has(read.connection().metadata(), plan == null ? null : plan.key());
    }

    private boolean poll(NixlRead read, PeerQueue queue) {
        try {
            return read.poll();
        } catch (IOException e) {
            failPeer(queue, e);
            return true;
        }
    }

    private void post(NixlRead read, PeerQueue queue) {
        ReadPlan plan = read.plan();
        Window window;
        try {
            ReadingAgent ready = agentFor(read);
            if (plan == null) {
                read.connected();
                return;
            }
            if (!ready.has(plan.registration())) {
                ready.register(plan.registration());
                agents.readInto(plan.registration());
            }
            window = ready.window(read.connection().peer(), plan, read.posted());
        } catch (IOException e) {
            read.fail(String.valueOf(e.getMessage()));
            return;
        }
        try {
            read.post(window);
        } catch (IOException e) {
            failPeer(queue, e);
        }
    }

    private void postCheck(NixlRead read, PeerQueue queue) {
        try {
            read.postCheck(Objects.requireNonNull(agent).agent);
        } catch (IOException e) {
            failPeer(queue, e);
        }
    }

    private ReadingAgent agentFor(NixlRead read) throws IOException {
        if (agent == null) {
            agent = agents.take(hadAgent);
            hadAgent = true;
        }
        if (!loaded(read)) {
            ReadPlan plan = read.plan();
            try {
                agent.remote(read.connection().peer())
                        .load(read.connection().metadata(), plan == null ? null : plan.key());
            } catch (IOException e) {
                discardAgent();
                Shortage.ruleOut(e);
                read.connection().refused();
                throw new IOException(e.getMessage() + "; " + agents.backend().connectionAdvice(), e);
            }
        }
        return agent;
    }

    /**
     * After an error NIXL may have dropped the peer's metadata by itself, under its other requests and its lists.
     */
    private void failPeer(PeerQueue queue, IOException error) {
        queue.all().forEach(read -> read.fail(String.valueOf(error.getMessage())));
        discardAgent();
    }

    private void dropIfStale(String peer) {
        try {
            if (agent != null) {
                agent.dropIfStale(peer);
            }
        } catch (IOException e) {
            discardAgent();
        }
    }

    private void stop(NixlRead read, PeerQueue queue) {
        read.stop();
        queue.remove(read);
        forced.remove(read);
    }

    private void discardAgent() {
        startFence();
        agentUnusable = true;
    }

    private void startFence() {
        if (!fencing()) {
            fenceAtNanos = System.nanoTime() + LINGER_NANOS;
        }
    }

    private boolean fencing() {
        return agentUnusable || !forced.isEmpty();
    }

    /** If it throws, the next step gets here again. */
    private void fence() {
        agentUnusable = true;
        List<NixlRead> inFlight = reads().filter(NixlRead::inFlight).toList();
        try {
            if (agent != null) {
                agent.destroy();
            }
            inFlight.forEach(NixlRead::agentDestroyed);
        } catch (IOException | RuntimeException e) {
            LOG.error("{} reads can never be proven stopped", inFlight.size(), e);
            for (NixlRead read : inFlight) {
                read.fail(String.valueOf(e.getMessage()));
                queueOf(read.connection()).remove(read);
            }
        }
        agent = null;
        agentUnusable = false;
        forced.clear();
    }

    private Stream<NixlRead> reads() {
        return queues.stream().flatMap(PeerQueue::active);
    }

    /** A peer that has a queue, even an empty one, gets a step. */
    private PeerQueue queueOf(PeerConnection connection) {
        return byPeer.computeIfAbsent(connection.peer(), peer -> {
            queues.add(new PeerQueue(peer));
            return queues.getLast();
        });
    }
}
