package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one reading agent has loaded of one peer.
 *
 * <p>NIXL can add to a peer's metadata, but it cannot drop or replace a part of it, and a load that fails drops it all.
 * Requests and prepared lists point into it. So it changes only while no request is in flight, and the lists go first.
 */
final class LoadedPeer {
    /** Bounds what is kept of memory that the peer withdrew without saying so. */
    private static final int MAX_KEYS = 256;

    private record Loaded(Regions regions, PreparedLists lists) {}

    private final Agent agent;
    private final String name;
    private final Map<Long, Loaded> keys = new HashMap<>();
    private @Nullable Metadata metadata;
    private boolean stale;

    LoadedPeer(Agent agent, String name) {
        this.agent = agent;
        this.name = name;
    }

    boolean has(Metadata wanted, @Nullable NixlKey key) {
        return !stale && wanted.sameAs(metadata) && (key == null || keys.containsKey(key.generation()));
    }

    /** No request to the peer may be in flight. After an exception the agent is good for nothing more with this peer. */
    void load(Metadata wanted, @Nullable NixlKey key) throws IOException {
        // A key over the addresses of a loaded one means that the older memory is gone. NIXL would go on using its key.
        boolean displaces = key != null
                && (keys.size() >= MAX_KEYS
                        || keys.values().stream()
                                .anyMatch(loaded -> loaded.regions().overlaps(key.regions())));
        if (stale || displaces || !wanted.sameAs(metadata)) {
            unload();
            agent.load(name, wanted.blob());
            metadata = wanted;
        } else if (key != null) {
            // The endpoint may have failed while idle. NIXL checks that for a notification, but would unpack the key on
            // it.
            Notifications.send(agent, name, new byte[0]);
        }
        if (key != null) {
            agent.load(name, key.metadata());
            PreparedLists lists = new PreparedLists(agent, name, key.regions().location(), key.blocks());
            keys.put(key.generation(), new Loaded(key.regions(), lists));
        }
    }

    @Nullable
    PreparedLists lists(@Nullable NixlKey key) {
        Loaded loaded = key == null ? null : keys.get(key.generation());
        return loaded == null ? null : loaded.lists();
    }

    /** Notes that the peer has withdrawn some memory, which NIXL may have mapped. */
    void forget(long generation) {
        stale |= keys.containsKey(generation);
    }

    void forgetAll() {
        stale = true;
    }

    /** Whether it should be unloaded as soon as no request is in flight. */
    boolean stale() {
        return stale;
    }

    /** No request to the peer may be in flight. */
    void unload() throws IOException {
        releaseLists();
        stale = false;
        if (metadata != null) {
            metadata = null;
            agent.unload(name);
        }
    }

    void releaseLists() {
        keys.values().forEach(loaded -> loaded.lists().release());
        keys.clear();
    }
}
