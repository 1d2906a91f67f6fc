package io.kvbridge.fencing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class TimersTest {
    @Property(tries = 500, seed = "1")
    void eachTimerRunsOnceAtItsOwnTimeWhateverIsDoneToTheOthers(@ForAll long seed) {
        Random random = new Random(seed);
        AtomicLong now = new AtomicLong();
        Timers timers = new Timers(now::get);
        long[] due = new long[20];
        Arrays.fill(due, Timers.NEVER);
        List<Timers.Timer> all = IntStream.range(0, due.length)
                .mapToObj(index -> timers.timer(() -> {
                    assertTrue(due[index] <= now.get() && due[index] == earliest(due));
                    due[index] = Timers.NEVER;
                }))
                .toList();
        for (int step = 0; step < 200; step++) {
            int index = random.nextInt(due.length);
            int kind = random.nextInt(5);
            if (kind < 3) {
                due[index] = now.get() + random.nextInt(100);
                all.get(index).set(due[index] - now.get());
            } else if (kind == 3) {
                due[index] = Timers.NEVER;
                all.get(index).clear();
            } else {
                now.addAndGet(random.nextInt(20));
                timers.runDue();
                assertTrue(earliest(due) > now.get());
            }
            assertEquals(earliest(due), timers.nextDueNanos());
        }
    }

    private static long earliest(long[] due) {
        return Arrays.stream(due).min().orElseThrow();
    }
}
