package io.kvbridge.store;

import static io.kvbridge.doubles.HeapFaults.await;
import static io.kvbridge.doubles.HeapFaults.check;
import static io.kvbridge.doubles.HeapFaults.repeating;
import static io.kvbridge.doubles.HeapFaults.undisturbed;
import static io.kvbridge.store.TestClient.PATIENT;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.doubles.HeapFaults;
import io.kvbridge.store.TestClient.Prompt;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(600)
class ClientShortageTest {
    @Test
    void everyCallEndsAndNoneSucceedsFalselyWhereverTheClientsHeapRunsOut() throws Exception {
        try (TestNode node = TestNode.withRoomFor(4096)) {
            HeapFaults.runInChild(Calls.class, List.of(StoreClient.class), node.address);
        }
    }

    static final class Calls implements HeapFaults.Action {
        private final TestClient client;
        private int rounds;
        private Prompt prompt;
        private Prompt stored;

        Calls(String node) {
            client = new TestClient(Members.of(node), PATIENT, Options.defaults());
        }

        public static void main(String[] arguments) {
            HeapFaults.sweep(new Calls(arguments[0]));
        }

        @Override
        public void run() throws Exception {
            undisturbed(() -> {
                prompt = Prompt.of(++rounds, 3);
                stored = prompt.range(0, 2);
            });
            try (Lease blocks = client.blocks(stored, true)) {
                if (end(() -> client.store.put(stored.keys(), blocks.view(), PATIENT))
                        .succeeded()) {
                    undisturbed(() -> check(client.peek(stored) == 2, "a put succeeded, and stored nothing"));
                }
            }
            try (Prefix prefix = repeating(() -> client.store.lookup(prompt.keys(), PATIENT, PATIENT))) {
                var _ = end(() -> prefix);
                check(prefix.length() <= 2, "a look-up found an entry that was never put");
                getWithTheLastEntryMissing();
            } catch (OutOfMemoryError e) {
                // The node lets go of a prefix that could not be closed when its time is up.
            }
            if (end(() -> client.store.remove(stored.keys(), PATIENT)).succeeded()) {
                undisturbed(() -> check(client.peek(stored) == 0, "a removal succeeded, and removed nothing"));
            }
        }

        private void getWithTheLastEntryMissing() throws Exception {
            try (Lease blocks = client.blocks(prompt, false)) {
                Batch get = repeating(() -> client.store.get(prompt.keys(), blocks.view(), PATIENT));
                check(!end(() -> get).succeeded(), "a get succeeded without its last entry");
                for (int position = 0; position < 3; position++) {
                    if (get.done(position)) {
                        TestClient.assertHolds(blocks, position, prompt.ids().get(position));
                    }
                }
            }
        }

        /** It waits on the stage, since {@code await} would take a lost step itself. */
        private static Outcome end(Callable<? extends Operation> call) throws Exception {
            Operation operation = repeating(call);
            CompletableFuture<Outcome> settled = repeating(operation::settled).toCompletableFuture();
            await("a call to the store", settled::isDone);
            return settled.join();
        }
    }
}
