package io.kvbridge.kv;

import static io.kvbridge.doubles.HeapFaults.await;
import static io.kvbridge.doubles.HeapFaults.check;
import static io.kvbridge.doubles.HeapFaults.repeat;
import static io.kvbridge.doubles.HeapFaults.repeating;
import static io.kvbridge.doubles.HeapFaults.undisturbed;
import static io.kvbridge.kv.Meeting.PATIENCE;

import io.kvbridge.Gate;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.doubles.HeapFaults;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(600)
class KitShortageTest {
    @Test
    void aFetchKeepsThePromiseWhereverTheHeapRunsOut() throws Exception {
        HeapFaults.runInChild(Fetches.class, List.of(KvCache.class));
    }

    /** A prompt in two chunks, the first of which is still being computed as its copies start. */
    static final class Fetches implements HeapFaults.Action {
        private static final int TOKENS = 21;
        private static final int[] SOURCE = {9, 3, 12, 1, 7, 14};
        private static final int[] TARGET = {2, 11, 5};
        /** A question that prefill could not answer waits this long. No check needs it to be enough. */
        private static final Duration TIMEOUT = Duration.ofMillis(300);

        private final Tensor source = new Tensor(0, "", "kv=2 block token=4 head=2 value=3");
        private final Tensor target = new Tensor(0, "", "block head=2 token=8 kv=2 value=3");
        private final Meeting meeting = new Meeting();
        private final KvCache prefill = Meeting.cache(meeting.prefill, 0, 1, Meeting.full(4, source));
        private final KvCache decode = Meeting.cache(meeting.decode, 0, 1, Meeting.full(8, target));
        private final Pool sourcePool = prefill.pools().getFirst();
        private final Pool targetPool = decode.pools().getFirst();
        private final PromptServer server = PromptServer.start(prefill, TIMEOUT);
        private final CompletionQueue queue = new CompletionQueue();
        private RemotePrompt remote;
        private Slots firstChunk;
        private Slots prompt;
        private Slots slots;

        Fetches() throws IOException {
            source.fill(SOURCE, 0, TOKENS);
        }

        public static void main(String[] arguments) throws Exception {
            Fetches fetches = new Fetches();
            // It runs the static initializers, as KvCache.warmUp does for an engine.
            fetches.claim();
            fetches.handOver(PATIENCE);
            HeapFaults.sweep(fetches);
        }

        @Override
        public void run() throws Exception {
            undisturbed(this::claim);
            handOver(TIMEOUT);
            await("prefill's blocks", () -> sourcePool.heldBlocks() == 0);
            for (int block : TARGET) {
                check(!repeating(() -> decode.loading.includes(targetPool, block)), "a block still counts as loading");
            }
        }

        private void claim() {
            remote = meeting.remote(decode, 1, PromptKey.random(new int[0]));
            firstChunk = prefill.claim(8, SOURCE);
            prompt = prefill.claim(TOKENS, SOURCE);
            slots = decode.claim(TOKENS, TARGET);
            target.wipe();
        }

        private void handOver(Duration timeout) throws Exception {
            CompletableFuture<Void> computed = new CompletableFuture<>();
            ParkedPrompt parked = repeating(() -> server.park(remote.key, TOKENS, timeout));
            repeat(() -> parked.add(firstChunk.layerwise(_ -> Gate.of(computed))));
            Arrival fetch = repeating(() -> remote.fetch(slots, timeout));
            slots.close();
            CompletableFuture<Integer> heldAtTheEnd =
                    fetch.settled().thenApply(_ -> targetPool.heldBlocks()).toCompletableFuture();
            Operation layer = repeating(() -> fetch.layer(0));
            Operation all = repeating(() -> Handoff.all(List.of(fetch, layer)));
            repeat(() -> queue.watch(1, all));
            repeat(() -> parked.add(prompt));
            firstChunk.close();
            prompt.close();

            // A fetch that has lost track of a copy settles now, while that copy waits.
            var _ = heldAtTheEnd
                    .copy()
                    .completeOnTimeout(0, 5, TimeUnit.MILLISECONDS)
                    .join();
            computed.complete(null);
            awaitArrival(layer, "the layer");
            awaitArrival(fetch, "the fetch");
            check(heldAtTheEnd.join() == 0, "the fetch settled while something held its blocks");
            while (queue.pending() > 0) {
                long startNanos = System.nanoTime();
                var _ = repeating(() -> queue.poll(Duration.ofSeconds(30)));
                check(System.nanoTime() - startNanos < 30e9, "the queue never reported the end");
            }
            if (!fetch.await().succeeded()) {
                repeat(parked::cancel);
            }
            await("the parked prompt", parked.settled().toCompletableFuture()::isDone);
        }

        private void awaitArrival(Operation operation, String what) {
            CompletableFuture<Outcome> settled = operation.settled().toCompletableFuture();
            await(what, settled::isDone);
            if (settled.join().succeeded()) {
                target.assertHolds(TARGET, 0, TOKENS);
            }
        }
    }
}
