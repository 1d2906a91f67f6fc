package io.kvbridge.examples.batching;

import static io.kvbridge.examples.batching.PagedCache.ids;

import io.kvbridge.Bridge;
import io.kvbridge.kv.CompletionQueue;
import io.kvbridge.kv.KvCache;
import io.kvbridge.kv.ParkedPrompt;
import io.kvbridge.kv.PromptKey;
import io.kvbridge.kv.PromptServer;
import io.kvbridge.kv.Slots;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Computes a chunk of every prompt in each step, and offers each chunk at once. One thread calls it. */
final class PrefillScheduler implements AutoCloseable {
    static final Duration PARK_TIMEOUT = Duration.ofSeconds(60);
    private static final int CHUNK_TOKENS = 20;

    private final PagedCache memory;
    private final KvCache cache;
    private final PromptServer server;
    private final CompletionQueue completions = new CompletionQueue();
    private final Map<Long, Prompt> prompts = new LinkedHashMap<>();

    private static final class Prompt {
        final List<Integer> tokens;
        final ParkedPrompt parked;
        final List<Integer> table = new ArrayList<>();
        int computed;

        Prompt(List<Integer> tokens, ParkedPrompt parked) {
            this.tokens = tokens;
            this.parked = parked;
        }
    }

    PrefillScheduler(Bridge bridge, PagedCache memory) {
        this.memory = memory;
        cache = memory.adopt(bridge);
        server = PromptServer.start(cache);
    }

    /** Returns the name that decode needs, before anything is computed. */
    String submit(long id, List<Integer> tokens) {
        PromptKey key = PromptKey.random(ids(tokens));
        ParkedPrompt parked = server.park(key, tokens.size(), PARK_TIMEOUT);
        completions.watch(id, parked);
        prompts.put(id, new Prompt(tokens, parked));
        return key.name();
    }

    void abort(long id) {
        Prompt prompt = prompts.get(id);
        if (prompt != null) {
            prompt.parked.cancel();
        }
    }

    void step() {
        for (CompletionQueue.Event event : completions.poll()) {
            if (event.settled()) {
                memory.free(Objects.requireNonNull(prompts.remove(event.id())).table);
            }
        }
        prompts.values().forEach(this::computeChunk);
    }

    private void computeChunk(Prompt prompt) {
        int end = Math.min(prompt.computed + CHUNK_TOKENS, prompt.tokens.size());
        if (end == prompt.computed || !memory.grow(prompt.table, prompt.tokens.size())) {
            return;
        }
        memory.compute(prompt.table, prompt.tokens, prompt.computed, end);
        prompt.computed = end;
        try (Slots soFar = cache.claim(end, ids(prompt.table))) {
            prompt.parked.add(soFar);
        }
    }

    boolean busy() {
        return !prompts.isEmpty();
    }

    @Override
    public void close() {
        server.drain(PARK_TIMEOUT);
        server.close();
    }
}
