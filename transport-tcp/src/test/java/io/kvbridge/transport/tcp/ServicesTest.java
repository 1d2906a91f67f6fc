package io.kvbridge.transport.tcp;

import static io.kvbridge.transport.tcp.TwoBridges.SOON;
import static io.kvbridge.transport.tcp.TwoBridges.assertEnds;
import static io.kvbridge.transport.tcp.TwoBridges.assertSucceeds;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Call;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Service;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class ServicesTest {
    private static final byte[] NOT_TEXT = {0, -1, -128, 10};

    private static Request ask(TwoBridges two, String service) {
        return two.holder.request(two.owner.address().orElseThrow(), service, NOT_TEXT, SOON);
    }

    @Test
    void aServiceKnowsItsCallerAndAnswersInBytesWhenItIsReady() throws IOException {
        CompletableFuture<Call> called = new CompletableFuture<>();
        CompletableFuture<byte[]> answer = new CompletableFuture<>();
        try (TwoBridges two = new TwoBridges();
                Service _ = two.owner.serve("slow", call -> {
                    called.complete(call);
                    return answer;
                });
                Service _ = two.owner.serve("echo", call -> CompletableFuture.completedStage(call.message()))) {
            Request slow = ask(two, "slow");
            assertTrue(called.join().caller().matches("127\\.0\\.0\\.1:\\d+"));
            Request echo = ask(two, "echo");
            assertSucceeds(echo);
            assertArrayEquals(NOT_TEXT, echo.replyBytes().orElseThrow());

            assertEquals(Optional.empty(), slow.await(Duration.ofMillis(1)));
            assertFalse(two.owner.drain(Duration.ofMillis(1)));
            assertFalse(two.holder.drain(Duration.ZERO));
            answer.complete(new byte[] {7});
            assertTrue(two.holder.drain(Duration.ofMinutes(1)) && two.owner.drain(Duration.ofMinutes(1)));
            assertArrayEquals(new byte[] {7}, slow.replyBytes().orElseThrow());
        }
    }

    @Test
    void aHandlerHearsThatItsCallerHasGivenUp() throws IOException {
        CompletableFuture<Call> called = new CompletableFuture<>();
        try (TwoBridges two = new TwoBridges();
                Service _ = two.owner.serve("slow", call -> {
                    called.complete(call);
                    return call.abandoned().thenApply(_ -> NOT_TEXT);
                })) {
            Request request = ask(two, "slow");
            CompletableFuture<?> abandoned = called.join().abandoned().toCompletableFuture();
            assertFalse(abandoned.isDone());
            request.cancel();
            assertEnds(Reason.CANCELLED, request);
            abandoned.join();
            assertEquals(Optional.empty(), request.replyBytes());
        }
    }

    @Test
    void aServiceThatFailsOrIsGoneRefusesAndSaysWhy() throws IOException {
        try (TwoBridges two = new TwoBridges()) {
            try (Service _ = two.owner.serve("a", _ -> CompletableFuture.failedStage(new IOException("no disk")))) {
                assertTrue(assertEnds(Reason.REFUSED, ask(two, "a")).detail().contains("no disk"));
                assertThrows(IllegalStateException.class, () -> two.owner.serve("a", _ -> new CompletableFuture<>()));
            }
            assertTrue(assertEnds(Reason.REFUSED, ask(two, "a")).detail().contains("no service 'a'"));
            assertThrows(IllegalStateException.class, () -> two.holder.serve("a", _ -> new CompletableFuture<>()));
        }
    }
}
