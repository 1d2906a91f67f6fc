package io.kvbridge.store.internal.memory;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Bridge;
import io.kvbridge.Settings;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hit rates against LRU's, on workloads that favour recency, frequency, or first one and then the other. */
class EvictionTest {
    private static final int REQUESTS = 6000;
    private static final int ENTRIES = 10;

    @AutoClose
    private final Bridge bridge = Bridge.start(Settings.defaults());

    EvictionTest() throws IOException {}

    private static long[] document(long number, int entries) {
        return LongStream.range(0, entries).map(depth -> number * 1000 + depth).toArray();
    }

    static List<long[]> workload(String shape) {
        Random random = new Random(1);
        int[] turns = new int[100];
        long[] conversations = LongStream.range(0, turns.length).toArray();
        IntFunction<long[]> request = switch (shape) {
            case "uniform" -> _ -> document(random.nextInt(300), ENTRIES);
            case "popular" -> _ -> document((long) Math.pow(5000, random.nextDouble()), ENTRIES);
            case "loop" -> time -> document(time % 150, ENTRIES);
            case "twice" -> time -> document(time / 2 + (time % 2 == 0 ? 40 : 0), ENTRIES);
            case "bursts" -> time -> document(time / 8 + time % 8 * 10L, ENTRIES);
            case "drifting" -> time -> document(time / 10 + random.nextInt(90), ENTRIES);
            case "phases" -> time -> document(time / 1000 * 1000L + random.nextInt(95), ENTRIES);
            case "scans" -> time -> document(time % 3 == 0 ? random.nextInt(60) : 1000 + time, ENTRIES);
            case "scans, then twice" ->
                time -> time < REQUESTS / 2
                        ? document(time % 3 == 0 ? random.nextInt(60) : 1000 + time, ENTRIES)
                        : document(10_000 + time / 2 + (time % 2 == 0 ? 40 : 0), ENTRIES);
            default ->
                time -> {
                    int open = random.nextInt(turns.length);
                    if (turns[open] == 8 || random.nextInt(4) == 0) {
                        turns[open] = 0;
                        conversations[open] = 1000L + time;
                    }
                    return document(conversations[open], 4 * ++turns[open]);
                };
        };
        return IntStream.range(0, REQUESTS).mapToObj(request).toList();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "uniform",
                "popular",
                "loop",
                "twice",
                "bursts",
                "drifting",
                "phases",
                "scans",
                "scans, then twice",
                "conversations"
            })
    void itIsNeverMoreThanAPointUnderLru(String shape) {
        List<long[]> prompts = workload(shape);
        for (int room : new int[] {300, 1000, 2000}) {
            double lru = Simulated.percentHitByLru(prompts, room);
            double ours = Simulated.percentHit(bridge, prompts, room);
            assertTrue(ours >= lru - 1, "with room for " + room + ": " + ours + "% against " + lru + "%");
        }
    }

    @Test
    void entriesThatReturnOutlastAScan() {
        List<long[]> prompts = workload("scans");
        assertTrue(Simulated.percentHit(bridge, prompts, 1000) > Simulated.percentHitByLru(prompts, 1000) + 10);
    }
}
