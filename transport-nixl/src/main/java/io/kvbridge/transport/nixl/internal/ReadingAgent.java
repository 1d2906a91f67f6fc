package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * An agent that reads, with the peers and destinations that it has met. Destroying it is the only way to stop a
 * read.
 */
final class ReadingAgent {
    final Agent agent;
    private final Map<String, LoadedPeer> peers = new HashMap<>();
    private final Map<NixlRegistration, PreparedLists> destinations = new HashMap<>();

    ReadingAgent(Backend backend) throws IOException {
        // With no thread of NIXL's, it is idle whenever its reader is.
        agent = Agent.create(Agent.freshName(), backend, false);
    }

    LoadedPeer remote(String peer) {
        return peers.computeIfAbsent(peer, _ -> new LoadedPeer(agent, peer));
    }

    /** Makes a request, which is not yet posted. The peer's metadata and the plan's key must be loaded. */
    Window window(String peer, ReadPlan plan, long offset) throws IOException {
        return plan.window(offset, agent, peer, remote(peer).lists(plan.key()), register(plan.registration()));
    }

    boolean has(NixlRegistration destination) {
        return destinations.containsKey(destination);
    }

    /** Registers a destination, unless that is done. */
    PreparedLists register(NixlRegistration destination) throws IOException {
        PreparedLists local = destinations.get(destination);
        if (local == null) {
            agent.register(destination.regions());
            local = new PreparedLists(
                    agent,
                    PreparedLists.LOCAL,
                    destination.regions().location(),
                    destination.memory().blocks());
            destinations.put(destination, local);
        }
        return local;
    }

    void deregister(NixlRegistration destination) throws IOException {
        PreparedLists lists = destinations.get(destination);
        if (lists != null) {
            lists.release();
            agent.deregister(destination.regions());
            destinations.remove(destination);
        }
    }

    /** Unloads a peer to which no request is in flight, if what is loaded of it is stale. */
    void dropIfStale(String peer) throws IOException {
        LoadedPeer remote = peers.get(peer);
        if (remote != null && remote.stale()) {
            remote.unload();
            peers.remove(peer);
        }
    }

    /** If this throws, nothing is proven. After a shortage it may be called again. */
    void destroy() throws IOException {
        peers.values().forEach(LoadedPeer::releaseLists);
        destinations.values().forEach(PreparedLists::release);
        agent.close();
    }
}
