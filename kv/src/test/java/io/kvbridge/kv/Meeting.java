package io.kvbridge.kv;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** A prefill bridge and a decode bridge, whose caches meet through the rendezvous. */
final class Meeting implements AutoCloseable {
    static final Duration PATIENCE = Duration.ofMinutes(2);

    final Bridge prefill = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));
    final Bridge decode = Bridge.start(Settings.defaults().listen("127.0.0.1:0"));

    Meeting() throws IOException {}

    static CacheGroup full(int blockTokens, Tensor... tensors) {
        return CacheGroup.full(blockTokens, described(tensors));
    }

    static List<CacheTensor> described(Tensor... tensors) {
        return Stream.of(tensors).map(Tensor::describe).toList();
    }

    static KvCache cache(Bridge bridge, int rank, int ranks, CacheGroup... groups) {
        return KvCache.adopt(
                bridge, CacheDescription.of("test", List.of(groups)).tensorRank(rank, ranks));
    }

    RemotePrompt remote(KvCache cache, int prefillRanks, PromptKey key) {
        return PromptClient.of(cache, List.of("127.0.0.1"))
                .prompt(Collections.nCopies(prefillRanks, prefill.address().orElseThrow()), key);
    }

    /** Parks a prompt on every prefill rank, fetches it on every decode rank, and returns decode's outcome. */
    Outcome handOver(List<Slots> prompt, List<Slots> slots) {
        PromptKey key = PromptKey.random(new int[0]);
        List<PromptServer> servers =
                prompt.stream().map(rank -> PromptServer.start(rank.cache)).toList();
        IntStream.range(0, prompt.size()).forEach(rank -> servers.get(rank).park(key, prompt.get(rank), PATIENCE));
        Outcome outcome = Handoff.all(slots.stream()
                        .map(rank -> remote(rank.cache, prompt.size(), key).fetch(rank, PATIENCE))
                        .toList())
                .await();
        servers.forEach(PromptServer::close);
        return outcome;
    }

    static void assertFails(Reason reason, String words, Outcome outcome) {
        assertEquals(reason, outcome.reason(), outcome::toString);
        assertTrue(outcome.detail().contains(words), outcome::toString);
    }

    static void assertRefused(String words, Executable misuse) {
        String message = assertThrows(IllegalArgumentException.class, misuse).getMessage();
        assertTrue(message.contains(words), message);
    }

    static void awaitRelease(Slots slots) {
        slots.released().toCompletableFuture().join();
    }

    @Override
    public void close() {
        try (prefill) {
            decode.close();
        }
    }
}
