package io.kvbridge.conformance;

import static io.kvbridge.conformance.OwnerProcess.NO_DEADLINE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** As many requests as a peer may have unanswered, each as large as a message may be. */
class LargeMessagesTest {
    private static final int REQUESTS = 1024;
    private static final int MESSAGE_BYTES = 1 << 20;
    private static final String HEAP = "-Xmx1500m";

    @ParameterizedTest
    @ValueSource(strings = {"requests", "replies"})
    void eachIsAnsweredOrBusyAndATransferOnTheSameLinkGoesOn(String large) throws Exception {
        ChildProgram.check(ChildProgram.command(Caller.class, HEAP).arguments(List.of(large)));
    }

    static final class Caller {
        public static void main(String[] arguments) throws IOException {
            boolean largeReplies = arguments[0].equals("replies");
            String message = largeReplies ? OwnerProcess.askFor(MESSAGE_BYTES) : "m".repeat(MESSAGE_BYTES);
            String expected = largeReplies ? "r".repeat(MESSAGE_BYTES) : Integer.toString(MESSAGE_BYTES);
            try (OwnerProcess owner = new OwnerProcess(HEAP);
                    Bridge bridge = Bridge.start(OwnerProcess.TCP)) {
                View slot =
                        bridge.allocate(1, OwnerProcess.BLOCK_BYTES, 1).claim(0).view();
                Transfer transfer = bridge.open(owner.readable, NO_DEADLINE);
                assertEquals(
                        Reason.NONE,
                        transfer.copy(transfer.part(0), slot).await().reason());

                // The owner sees nothing until all have been made, so that they are all unanswered at once.
                owner.jvm.freeze();
                Queue<Request> requests = new ArrayDeque<>();
                for (int i = 0; i < REQUESTS; i++) {
                    requests.add(bridge.request(owner.readable.address(), message, NO_DEADLINE));
                }
                owner.jvm.thaw();
                int answered = 0;
                for (Request request = requests.poll(); request != null; request = requests.poll()) {
                    Outcome outcome = request.await();
                    if (outcome.reason() != Reason.BUSY) {
                        assertTrue(request.reply().filter(expected::equals).isPresent(), outcome::toString);
                        answered++;
                    }
                }
                assertTrue(answered > 0, "all were BUSY");
                assertEquals(
                        Reason.NONE,
                        transfer.copy(transfer.part(0), slot).await().reason());
                assertEquals(Reason.NONE, transfer.finish().await().reason());
            }
        }

        private Caller() {}
    }
}
