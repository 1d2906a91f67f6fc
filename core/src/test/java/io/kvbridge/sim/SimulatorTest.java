package io.kvbridge.sim;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SimulatorTest {
    private static final int SCHEDULES = 4000;

    @Test
    void schedulesBreakNoRuleAndReachEveryInterestingState() {
        Simulator simulator = new Simulator();
        for (int seed = 0; seed < SCHEDULES; seed++) {
            simulator.run(seed, null);
        }
        for (Reached state : Reached.values()) {
            assertTrue(simulator.count(state) >= 10, () -> "only " + simulator.count(state) + " reached " + state);
        }
    }

    @Test
    void aConfirmedPushSucceedsThoughItsRouteClosesBeforeTheOwnersWord() {
        for (long seed : new long[] {8199, 126_193, 221_616, 558_476}) {
            assertDoesNotThrow(() -> new Simulator().run(seed, null));
        }
    }

    @Test
    void aSeedReplaysStepForStepWhateverRanBefore() {
        Simulator busy = new Simulator();
        for (int seed = 0; seed < 40; seed++) {
            List<String> first = new ArrayList<>();
            List<String> again = new ArrayList<>();
            long fingerprint = busy.run(seed, null);
            assertEquals(fingerprint, new Simulator().run(seed, first::add));
            assertEquals(fingerprint, busy.run(seed, again::add));
            assertEquals(first, again);
        }
    }
}
