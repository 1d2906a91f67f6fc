package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.kv.internal.Route;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * Decode's side of the rendezvous, on one rank. It fetches prompts from any engine's {@link PromptServer}s. It asks each
 * engine for the shape of its cache once, and converts from that. It holds nothing, and any thread may call.
 */
public final class PromptClient {
    private static final int REMEMBERED_ENGINES = 256;

    final KvCache cache;
    final AllowedHosts allowed;
    final Options options;
    /** By the addresses of an engine's ranks, the routes from those that this rank needs. Least recently used first. */
    private final LinkedHashMap<List<String>, SortedMap<Integer, Route>> engines = new LinkedHashMap<>(16, 0.75f, true);

    private PromptClient(KvCache cache, AllowedHosts allowed, Options options) {
        this.cache = cache;
        this.allowed = allowed;
        this.options = options;
    }

    /**
     * A client that dials only these hosts. Addresses often come with a user's request, so keep the list narrow.
     *
     * @param allowedHosts names, IP addresses, networks such as {@code 10.0.0.0/8}, or {@code *} for any. No name is
     *     looked up, so a host that is addressed by name must be listed by name
     */
    public static PromptClient of(KvCache cache, List<String> allowedHosts) {
        return new PromptClient(cache, new AllowedHosts(allowedHosts), Options.defaults());
    }

    /** A client whose fetches fail unless they can use one of these paths; see {@link Options#requirePath}. */
    public PromptClient requirePath(String... names) {
        return new PromptClient(cache, allowed, options.requirePath(names));
    }

    /**
     * Dials an engine and works out the conversion ahead of the first request. It fails with
     * {@link io.kvbridge.Reason#LAYOUT_MISMATCH}, naming both caches, if there is none.
     *
     * @param addresses of all the engine's ranks, in order
     * @throws IllegalArgumentException if an address is malformed or not allowed
     */
    public Operation connect(List<String> addresses, Duration timeout) {
        Conversation conversation = new Conversation(this, checked(addresses), timeout);
        var _ = conversation.step(() -> conversation.describe(_ -> conversation.seal()));
        return conversation;
    }

    /**
     * Names a prompt that an engine has parked, or is about to. It sends nothing.
     *
     * @param addresses of all the engine's ranks, in order
     * @throws IllegalArgumentException if an address is malformed or not allowed
     */
    public RemotePrompt prompt(List<String> addresses, PromptKey key) {
        return new RemotePrompt(this, checked(addresses), key);
    }

    private List<String> checked(List<String> addresses) {
        Checks.within(addresses.size(), 1, Checks.MAX_RANKS, "the number of prefill addresses");
        return addresses.stream().map(allowed::require).toList();
    }

    synchronized @Nullable SortedMap<Integer, Route> known(List<String> addresses) {
        return engines.get(addresses);
    }

    synchronized void remember(List<String> addresses, SortedMap<Integer, Route> routes) {
        engines.put(addresses, routes);
        if (engines.size() > REMEMBERED_ENGINES) {
            engines.pollFirstEntry();
        }
    }
}
