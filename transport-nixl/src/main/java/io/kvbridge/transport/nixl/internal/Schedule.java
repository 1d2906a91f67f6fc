package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The pulls of one reader, and the agent that carries them. Only the reader's thread touches it, and any call may block.
 *
 * <p>When a pull must be forced, or NIXL reports an error, the schedule stops posting and gives the windows in flight a
 * moment to end. Then it destroys the agent. Pulls that had not failed go on with the next agent.
 */
final class Schedule {
    private static final Logger LOG = LoggerFactory.getLogger(Schedule.class);

    /** About what a new agent costs. It also spares a source that would abort if its reader left in mid-read. */
    private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final Backend backend;
    private final Map<String, PullQueue> byPeer = new HashMap<>();
    private final List<PullQueue> queues = new ArrayList<>();
    private final Set<Pull> forced = new HashSet<>();
    private final Pull[] active = new Pull[PullQueue.ACTIVE_PULLS];
    private @Nullable ReadingAgent agent;
    private boolean spoiled;
    private long fenceAtNanos;

    Schedule(Backend backend) {
        this.backend = backend;
    }

    boolean idle() {
        return queues.isEmpty() && !spoiled;
    }

    void add(Pull pull) {
        queueOf(pull.link()).add(pull);
    }

    void cancel(Pull pull, boolean force, String cause) {
        PullQueue queue = byPeer.get(pull.link().peer());
        if (queue != null && queue.contains(pull)) {
            pull.fail(cause);
            if (pull.done()) {
                stop(pull, queue);
            } else if (force) {
                startFence();
                forced.add(pull);
            }
        }
    }

    /** Forces a link's pulls, and lets go of its peer. */
    void close(Link link, String cause) {
        for (Pull pull : queueOf(link).all()) {
            if (pull.link().equals(link)) {
                cancel(pull, true, cause);
            }
        }
        if (agent != null) {
            agent.remote(link.peer()).forgetAll();
        }
    }

    void forget(Link link, long generation) {
        if (agent != null) {
            agent.remote(link.peer()).forget(generation);
            queueOf(link);
        }
    }

    void deregister(NixlRegistration destination) {
        try {
            if (agent != null) {
                agent.deregister(destination);
            }
        } catch (IOException e) {
            spoil();
        }
    }

    /** Fails every pull, and has the agent destroyed. */
    void failAll(String cause) {
        queues.forEach(queue -> queue.all().forEach(pull -> pull.fail(cause)));
        spoil();
    }

    /** Does a little for every peer, and says whether anything moved. */
    boolean step() {
        boolean moved = false;
        // By index, so that spinning makes no garbage.
        for (int i = 0; i < queues.size(); ) {
            PullQueue queue = queues.get(i);
            moved |= step(queue);
            if (queue.isEmpty()) {
                queues.remove(i);
                byPeer.remove(queue.peer());
            } else {
                i++;
            }
        }
        if (fencing() && (System.nanoTime() - fenceAtNanos >= 0 || pulls().noneMatch(Pull::draining))) {
            fence();
            return true;
        }
        return moved;
    }

    private boolean step(PullQueue queue) {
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
        // A pull that needs other metadata holds back every post to its peer until the last window has ended.
        boolean held = inFlight && !allLoaded(count);
        for (int i = 0; i < count; i++) {
            Pull pull = active[i];
            if (pull.wantsToPost() && !held && !fencing() && (!inFlight || loaded(pull))) {
                post(pull, queue);
                inFlight |= pull.inFlight();
                moved = true;
            }
            if (pull.done()) {
                stop(pull, queue);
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

    private boolean loaded(Pull pull) {
        Route route = pull.route();
        return agent != null
                && agent.remote(pull.link().peer()).has(pull.link().metadata(), route == null ? null : route.key());
    }

    private boolean poll(Pull pull, PullQueue queue) {
        try {
            return pull.poll();
        } catch (IOException e) {
            losePeer(queue, e);
            return true;
        }
    }

    private void post(Pull pull, PullQueue queue) {
        Route route = pull.route();
        Window window;
        try {
            ReadingAgent ready = agentFor(pull);
            if (route == null) {
                pull.connected();
                return;
            }
            window = ready.window(pull.link().peer(), route, pull.posted());
        } catch (IOException e) {
            pull.fail(String.valueOf(e.getMessage()));
            return;
        }
        try {
            pull.post(window);
        } catch (IOException e) {
            losePeer(queue, e);
        }
    }

    private ReadingAgent agentFor(Pull pull) throws IOException {
        if (agent == null) {
            agent = new ReadingAgent(backend);
        }
        if (!loaded(pull)) {
            Route route = pull.route();
            try {
                agent.remote(pull.link().peer()).load(pull.link().metadata(), route == null ? null : route.key());
            } catch (IOException e) {
                spoil();
                pull.link().refused();
                throw new IOException(e.getMessage() + "; " + backend.routeAdvice(), e);
            }
        }
        return agent;
    }

    /** After an error NIXL may have dropped the peer's metadata by itself, under its other requests and its lists. */
    private void losePeer(PullQueue queue, IOException error) {
        queue.all().forEach(pull -> pull.fail(String.valueOf(error.getMessage())));
        spoil();
    }

    private void dropIfStale(String peer) {
        try {
            if (agent != null) {
                agent.dropIfStale(peer);
            }
        } catch (IOException e) {
            spoil();
        }
    }

    private void stop(Pull pull, PullQueue queue) {
        queue.remove(pull);
        forced.remove(pull);
        pull.stop();
    }

    private void spoil() {
        startFence();
        spoiled = true;
    }

    private void startFence() {
        if (!fencing()) {
            fenceAtNanos = System.nanoTime() + LINGER_NANOS;
        }
    }

    private boolean fencing() {
        return spoiled || !forced.isEmpty();
    }

    private void fence() {
        ReadingAgent doomed = agent;
        List<Pull> inFlight = pulls().filter(Pull::inFlight).toList();
        agent = null;
        spoiled = false;
        forced.clear();
        try {
            inFlight.forEach(Pull::abandonWindows);
            if (doomed != null) {
                doomed.destroy();
            }
        } catch (IOException | RuntimeException e) {
            LOG.error("{} reads can never be proven stopped", inFlight.size(), e);
            for (Pull pull : inFlight) {
                queueOf(pull.link()).remove(pull);
                pull.fail(String.valueOf(e.getMessage()));
            }
        }
    }

    private Stream<Pull> pulls() {
        return queues.stream().flatMap(PullQueue::active);
    }

    /** A peer that has a queue, even an empty one, gets a step. */
    private PullQueue queueOf(Link link) {
        return byPeer.computeIfAbsent(link.peer(), peer -> {
            queues.add(new PullQueue(peer));
            return queues.getLast();
        });
    }
}
