package io.kvbridge.store.internal.members;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DnsMembersTest {
    private final SynchronousQueue<String> answers = new SynchronousQueue<>();

    /** Blocks until the test gives an answer: addresses with spaces between, or nothing for a failure. */
    private InetAddress[] resolve(String name) throws UnknownHostException {
        try {
            String answer = answers.poll(1, TimeUnit.MINUTES);
            if (answer == null || answer.isEmpty()) {
                throw new UnknownHostException(name);
            }
            if (answer.equals("no heap")) {
                throw new OutOfMemoryError("made by the test");
            }
            return Stream.of(answer.split(" ", -1)).map(InetAddress::ofLiteral).toArray(InetAddress[]::new);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** The second is taken only once the first has had its effect. */
    private void answer(String answer) throws InterruptedException {
        answers.put(answer);
        answers.put(answer);
    }

    @Test
    void itFollowsTheNameAndKeepsWhatItLastKnew() throws Exception {
        CompletableFuture<Members> starting = CompletableFuture.supplyAsync(
                () -> DnsMembers.start("store.invalid", 7000, this::resolve, Duration.ZERO));
        answer("");
        try (Members members = starting.join()) {
            assertEquals(List.of(), members.current());
            answer("127.0.0.3 127.0.0.2 ::1");
            List<Member> two = members.current();
            assertEquals(Members.of("127.0.0.2:7000", "127.0.0.3:7000").current(), two);
            answer("127.0.0.2 127.0.0.3 127.0.0.2");
            assertSame(two, members.current());
            answer("");
            assertSame(two, members.current());
            answer("no heap");
            assertSame(two, members.current());

            answer("::1");
            assertEquals(List.of(Member.of("[0:0:0:0:0:0:0:1]:7000", 1)), members.current());
        }
    }

    @Test
    void theSystemsResolverIsAsked() {
        try (Members members = Members.dns("localhost", 7000)) {
            assertEquals(List.of(Member.of("127.0.0.1:7000", 1)), members.current());
        }
    }

    @Test
    void aMalformedNameOrPortIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> Members.dns("a name", 7000));
        assertThrows(IllegalArgumentException.class, () -> Members.dns("localhost", 0));
    }
}
