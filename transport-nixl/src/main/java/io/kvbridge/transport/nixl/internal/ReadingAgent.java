package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** An agent that reads, with the peers and destinations that it has met. Destroying it is the only way to stop a read. */
final class ReadingAgent {
    private final Agent agent;
    private final Map<String, Remote> remotes = new HashMap<>();
    private final Map<NixlRegistration, PreparedLists> destinations = new HashMap<>();

    ReadingAgent(Backend backend) throws IOException {
        // With no thread of NIXL's, it is idle whenever its reader is.
        agent = Agent.create(Agent.freshName(), backend, false);
    }

    Remote remote(String peer) {
        return remotes.computeIfAbsent(peer, _ -> new Remote(agent, peer));
    }

    /** Makes a request, which is not yet posted. The peer's metadata and the route's key must be loaded. */
    Window window(String peer, Route route, long offset) throws IOException {
        NixlRegistration destination = route.registration();
        PreparedLists local = destinations.get(destination);
        if (local == null) {
            agent.register(destination.regions());
            local = new PreparedLists(
                    agent,
                    PreparedLists.LOCAL,
                    destination.regions().place(),
                    destination.memory().blocks());
            destinations.put(destination, local);
        }
        return route.window(offset, agent, peer, remote(peer).lists(route.key()), local);
    }

    void deregister(NixlRegistration destination) throws IOException {
        PreparedLists lists = destinations.remove(destination);
        if (lists != null) {
            lists.release();
            agent.deregister(destination.regions());
        }
    }

    /** Unloads a peer to which no request is in flight, if what is loaded of it is stale. */
    void dropIfStale(String peer) throws IOException {
        Remote remote = remotes.get(peer);
        if (remote != null && remote.stale()) {
            remotes.remove(peer);
            remote.unload();
        }
    }

    /** Every request must have been released. If this throws, nothing is proven. */
    void destroy() throws IOException {
        remotes.values().forEach(Remote::releaseLists);
        destinations.values().forEach(PreparedLists::release);
        agent.close();
    }
}
