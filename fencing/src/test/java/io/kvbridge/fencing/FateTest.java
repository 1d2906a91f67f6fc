package io.kvbridge.fencing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class FateTest {
    private static final long DRAIN_NANOS = 10;

    @Property(tries = 2000, seed = "1")
    void theFirstVerdictStandsAndOnlyTheLastProofSettles(@ForAll long seed) {
        Random random = new Random(seed);
        AtomicLong now = new AtomicLong();
        Timers timers = new Timers(now::get);
        Heard fate = new Heard(timers);
        List<String> expected = new ArrayList<>();
        int retained = 0;
        long overdueAt = Timers.NEVER;
        int step = 0;
        while (expected.isEmpty() || retained > 0) {
            int kind = random.nextInt(8);
            if (kind < 2) {
                retained++;
                fate.retain();
            } else if (kind < 5 && retained > 0) {
                retained--;
                fate.release();
            } else if (kind == 5) {
                fate.decide(++step);
                overdueAt = expected.isEmpty() ? now.get() + DRAIN_NANOS : overdueAt;
                expected.addAll(expected.isEmpty() ? List.of("verdict 1") : List.of());
            } else {
                now.addAndGet(random.nextInt(8));
                timers.runDue();
                if (now.get() >= overdueAt) {
                    overdueAt = Timers.NEVER;
                    expected.add("overdue");
                }
            }
            assertEquals(!expected.isEmpty() && retained == 0, fate.isSettled());
        }
        expected.add("settled 1");
        assertEquals(expected, fate.calls);
        assertEquals(Timers.NEVER, timers.nextDueNanos());
        assertThrows(AssertionError.class, fate::retain);
        assertThrows(AssertionError.class, fate::release);
    }

    private static final class Heard extends Fate<Integer> {
        final List<String> calls = new ArrayList<>();

        Heard(Timers timers) {
            super(timers);
        }

        @Override
        protected long drainNanos() {
            return DRAIN_NANOS;
        }

        @Override
        protected void onVerdict(Integer verdict) {
            calls.add("verdict " + verdict);
        }

        @Override
        protected void onOverdue() {
            calls.add("overdue");
        }

        @Override
        protected void onSettled(Integer verdict) {
            calls.add("settled " + verdict);
        }
    }
}
