package io.kvbridge.store;

import static io.kvbridge.doubles.HeapFaults.await;
import static io.kvbridge.doubles.HeapFaults.repeating;
import static io.kvbridge.doubles.HeapFaults.undisturbed;

import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.doubles.HeapFaults;
import io.kvbridge.store.TestClient.Prompt;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(600)
class NodeShortageTest {
    @Test
    void aNodeLetsGoOfEveryEntryOrSaysThatItHasStoppedWhereverTheHeapRunsOut() throws Exception {
        HeapFaults.runInChild(Questions.class, List.of(StoreNode.class));
    }

    static final class Questions implements HeapFaults.Action {
        /** A grant or a hold whose answer was lost ends after this long. No check needs it to be enough. */
        private static final Duration TIMEOUT = Duration.ofMillis(200);

        private TestNode node;
        private TestClient client;
        private Prompt prompt;
        private int rounds;

        public static void main(String[] arguments) {
            HeapFaults.sweep(new Questions());
        }

        @Override
        public void run() throws Exception {
            undisturbed(this::prepare);
            try (Lease from = client.blocks(prompt, true);
                    Lease to = client.blocks(prompt, false)) {
                var _ = ended(() -> client.store.put(prompt.keys(), from.view(), TIMEOUT));
                var _ = ended(() -> client.store.lookup(prompt.keys(), TIMEOUT, Duration.ofMillis(1)));
                Batch get = ended(() -> client.store.get(prompt.keys(), to.view(), TIMEOUT));
                for (int position = 0; position < get.leading(); position++) {
                    TestClient.assertHolds(to, position, prompt.ids().get(position));
                }
                var _ = ended(() -> client.store.remove(prompt.keys(), TIMEOUT));
            }
            undisturbed(() -> await("the node to let go", this::stoppedOrHoldsNothing));
        }

        private void prepare() {
            if (node != null && node.figure("healthy") == 0) {
                client.close();
                node.close();
                node = null;
            }
            if (node == null) {
                node = TestNode.withRoomFor(8);
                client = new TestClient(node);
            }
            prompt = Prompt.of(++rounds, 2);
            // A slot that is still claimed, or an entry that is still lent, would keep this from ever filling the node.
            await("the node to fill up", () -> {
                Prompt filler = Prompt.of(++rounds, 8);
                return client.put(filler).leading() == 8;
            });
        }

        private boolean stoppedOrHoldsNothing() {
            Map<String, Long> figures = node.node.figures();
            return figures.get("healthy") == 0 || figures.get("heldEntries") + figures.get("fillingEntries") == 0;
        }

        private static <T extends Operation> T ended(Callable<T> call) throws Exception {
            T operation = repeating(call);
            var _ = repeating(operation::await);
            return operation;
        }
    }
}
