package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Reason;
import io.kvbridge.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Data connections that fall silent while the control connection, and every new connection, works. */
class StalledConnectionTest {
    private static final Settings TCP =
            Settings.defaults().paths("tcp").option("bulk-pipes", "2").option("peer-timeout-millis", "1000");

    /** After the control connection, the holder dials the one for small copies, and then those for large ones. */
    @ParameterizedTest
    @CsvSource({"READ, 4096, 1, 2", "PUSH, 4096, 1, 2", "READ, 16777216, 2, 4", "PUSH, 16777216, 2, 4"})
    void theyAreReplaced(Mode mode, int bytes, int firstStalled, int afterLastStalled) throws IOException {
        int port = Relay.freePort();
        try (Relay relay = new Relay();
                InProcessPair pair =
                        new InProcessPair(mode, TCP.listen("127.0.0.1:" + port).advertise(relay.address()), TCP)) {
            relay.forwardTo(port);
            copyUntilOneSucceeds(pair, bytes);
            List<Relay.Connection> all = relay.connections();
            // A slow machine may have lost a link already. The last link has the last four connections.
            List<Relay.Connection> stalled =
                    all.subList(all.size() - 4, all.size()).subList(firstStalled, afterLastStalled);
            stalled.forEach(Relay.Connection::stall);

            copyUntilOneSucceeds(pair, bytes);
            assertTrue(relay.connections().size() > all.size(), "no connection was replaced");
            assertTrue(stalled.stream().anyMatch(Relay.Connection::heldBytesBack), "no copy met the stall");

            stalled.forEach(Relay.Connection::resume);
            copyUntilOneSucceeds(pair, bytes);
            assertTrue(pair.source.healthy() && pair.destination.healthy());
        }
    }

    /** A copy may fail with its link, but none may wait for its deadline. */
    private static void copyUntilOneSucceeds(InProcessPair pair, int bytes) {
        assertTrue(CaseRun.waitFor(Duration.ofMinutes(1), () -> {
            InProcessPair.Copy copy = pair.start(bytes);
            Reason reason = copy.operation().await().reason();
            assertNotEquals(Reason.TIMED_OUT, reason);
            assertNotEquals(Reason.PEER_TIMED_OUT, reason);
            if (reason == Reason.NONE) {
                copy.checkSucceeds();
            }
            return reason == Reason.NONE;
        }));
    }
}
