package io.kvbridge.examples.batching;

import static io.kvbridge.examples.batching.PagedCache.ids;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.kv.CompletionQueue;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.PromptClient;
import io.kvbridge.kv.PromptKey;
import io.kvbridge.kv.RemotePrompt;
import io.kvbridge.kv.Slots;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Generates a token for every running request in each step. One thread calls it.
 *
 * <pre>
 * waiting --blocks are free--> loading --the fetch has settled--> running --> finished
 *    ^--------------------------------+---- preempted -------------+
 * </pre>
 */
final class DecodeScheduler {
    static final int NEW_TOKENS = 12;
    private static final Duration FETCH_TIMEOUT = Duration.ofSeconds(30);
    private static final long RENEW_NANOS = PrefillScheduler.PARK_TIMEOUT.toNanos() / 3;

    final Map<Long, List<Integer>> finished = new TreeMap<>();

    private final PagedCache memory;
    private final KvCache cache;
    private final PromptClient client;
    private final CompletionQueue completions = new CompletionQueue();
    private final SequencedMap<Long, Sequence> waiting = new LinkedHashMap<>();

    /** The requests that have blocks, oldest first. */
    private final SequencedMap<Long, Sequence> admitted = new LinkedHashMap<>();

    private long renewedNanos = System.nanoTime();

    private static final class Sequence {
        final long id;
        final int promptTokens;
        final List<Integer> tokens;
        final RemotePrompt remote;
        final List<Integer> table = new ArrayList<>();

        /** Set until the fetch has settled. Meanwhile the blocks must be neither read nor freed. */
        @Nullable
        Operation loading;

        boolean aborted;

        Sequence(long id, List<Integer> prompt, RemotePrompt remote) {
            this.id = id;
            this.remote = remote;
            promptTokens = prompt.size();
            tokens = new ArrayList<>(prompt);
        }
    }

    DecodeScheduler(Bridge bridge, PagedCache memory, List<String> allowedHosts) {
        this.memory = memory;
        cache = memory.adopt(bridge);
        client = PromptClient.of(cache, allowedHosts);
    }

    void submit(long id, List<Integer> tokens, List<String> prefillRanks, String keyName) {
        RemotePrompt remote = client.prompt(prefillRanks, PromptKey.of(keyName, ids(tokens)));
        waiting.put(id, new Sequence(id, tokens, remote));
    }

    void abort(long id) {
        Sequence request = waiting.containsKey(id) ? waiting.remove(id) : admitted.get(id);
        if (request != null) {
            System.out.println("request " + id + " is aborted");
            request.aborted = true;
            request.remote.decline();
            evict(request);
        }
    }

    /** @param idle how long to wait for a fetch to settle; an engine that has tokens to generate does not wait */
    void step(Duration idle) {
        for (CompletionQueue.Event event : completions.poll(idle)) {
            if (event.settled()) {
                onSettled(Objects.requireNonNull(admitted.get(event.id())), event.outcome());
            } else if (event.quarantined()) {
                throw new IllegalStateException("blocks may still be written, so this process must end");
            }
        }
        List.copyOf(admitted.values()).forEach(this::generate);
        admit();
        renew();
    }

    private void admit() {
        for (Sequence request : List.copyOf(waiting.values())) {
            if (!memory.grow(request.table, request.tokens.size() + 1)) {
                return;
            }
            admitted.put(request.id, waiting.remove(request.id));
            try (Slots slots = cache.claim(request.promptTokens, ids(request.table))) {
                request.loading = request.remote.fetchAndKeep(slots, FETCH_TIMEOUT);
                completions.watch(request.id, request.loading);
            }
        }
    }

    private void onSettled(Sequence request, Outcome outcome) {
        request.loading = null;
        if (request.aborted || outcome.reason() == Reason.CANCELLED) {
            evict(request);
        } else if (outcome.succeeded()) {
            memory.compute(request.table, request.tokens, request.promptTokens, request.tokens.size());
        } else {
            System.out.println("request " + request.id + " is recomputed: " + outcome);
            memory.compute(request.table, request.tokens, 0, request.tokens.size());
        }
    }

    private void generate(Sequence request) {
        if (request.loading != null || !admitted.containsKey(request.id)) {
            return;
        }
        if (!memory.grow(request.table, request.tokens.size() + 1)) {
            evict(admitted.lastEntry().getValue());
            return;
        }
        memory.generate(request.table, request.tokens);
        if (request.tokens.size() == request.promptTokens + NEW_TOKENS) {
            finished.put(request.id, request.tokens);
            request.remote.decline();
            admitted.remove(request.id);
            memory.free(request.table);
        }
    }

    /** Takes a request's blocks away, for an abort or a preemption. */
    private void evict(Sequence request) {
        if (request.loading != null) {
            request.loading.cancel(); // the request comes here again once the fetch has settled
            return;
        }
        admitted.remove(request.id);
        memory.free(request.table);
        if (!request.aborted) {
            System.out.println("request " + request.id + " is preempted");
            waiting.putFirst(request.id, request);
        }
    }

    private void renew() {
        if (System.nanoTime() - renewedNanos > RENEW_NANOS) {
            renewedNanos = System.nanoTime();
            waiting.values().forEach(request -> request.remote.renew());
            admitted.values().forEach(request -> request.remote.renew());
        }
    }

    boolean busy() {
        return !waiting.isEmpty() || !admitted.isEmpty();
    }
}
