package io.kvbridge.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Settings;
import io.kvbridge.View;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A caller closes the arena of an adopted pool before the pool has retired. */
class ClosedArenaTest {
    // With no retries, a copy fails if the closed arena so much as breaks a connection that it uses.
    private static final Settings TCP = Settings.defaults().paths("tcp").option("max-retries", "0");

    private final List<Pool> adopted = new ArrayList<>();

    @ParameterizedTest
    @CsvSource({
        "READ, SOURCE, 4096",
        "READ, SOURCE, 1048576",
        "PUSH, SOURCE, 4096",
        "PUSH, SOURCE, 1048576",
        "READ, DESTINATION, 4096",
        "READ, DESTINATION, 1048576",
        "PUSH, DESTINATION, 4096",
        "PUSH, DESTINATION, 1048576"
    })
    void onlyTheCopiesOfThatPoolFail(Mode mode, Role closed, int bytes) throws IOException {
        try (InProcessPair pair = new InProcessPair(mode, TCP.listen("127.0.0.1:0"), TCP)) {
            pair.start(bytes).checkSucceeds();
            for (int round = 0; round < 10; round++) {
                View from = view(pair.source, bytes, closed == Role.SOURCE);
                View to = view(pair.destination, bytes, closed == Role.DESTINATION);
                InProcessPair.Copy earlier = pair.start(8 * bytes);
                Operation doomed = pair.start(from, to);
                InProcessPair.Copy later = pair.start(bytes);

                earlier.checkSucceeds();
                later.checkSucceeds();
                Outcome outcome = doomed.await();
                // The next arena may get the same addresses.
                adopted.removeLast().retire().await();
                assertEquals(Reason.DEVICE_FAILED, outcome.reason(), outcome::toString);
            }
            assertTrue(pair.source.healthy() && pair.destination.healthy());
        }
    }

    private View view(Bridge bridge, int bytes, boolean ofClosedArena) {
        if (!ofClosedArena) {
            return bridge.allocate(1, bytes, 1).claim(0).view();
        }
        try (Arena arena = Arena.ofShared()) {
            adopted.add(bridge.adopt(1, List.of(Plane.of(arena.allocate(bytes), bytes))));
            return adopted.getLast().claim(0).view();
        }
    }
}
