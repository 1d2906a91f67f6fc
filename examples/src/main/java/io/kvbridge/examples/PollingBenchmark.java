package io.kvbridge.examples;

import com.sun.management.ThreadMXBean;
import io.kvbridge.Bridge;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.kv.CompletionQueue;
import io.kvbridge.kv.Handoff;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Times {@link CompletionQueue#poll()} with 10 grants pending and with 10,000: when nothing has happened, and when one
 * operation has settled. The only argument, which is optional, is the number of rounds.
 */
public final class PollingBenchmark {
    private static final int EMPTY_POLLS = 2_000_000;
    private static final int EVENTS = 20_000;
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private final CompletionQueue queue = new CompletionQueue();
    private final Operation settled = Handoff.all(List.of());
    private final List<Double> emptyNanos = new ArrayList<>();
    private final List<Double> eventNanos = new ArrayList<>();
    private long emptyBytes;

    private PollingBenchmark(Bridge bridge, int pending) {
        Pool pool = bridge.allocate(1, 64, pending);
        for (int block = 0; block < pending; block++) {
            try (Lease lease = pool.claim(block)) {
                queue.watch(block, bridge.grantRead(Options.within(Duration.ofHours(1)), lease.view()));
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        int rounds = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 101;
        try (Bridge bridge = Bridge.start(Settings.defaults().listen("127.0.0.1:0"))) {
            List<PollingBenchmark> both =
                    List.of(new PollingBenchmark(bridge, 10), new PollingBenchmark(bridge, 10_000));
            for (int round = 0; round < Math.max(1, rounds); round++) {
                both.forEach(PollingBenchmark::measure);
            }
            both.forEach(PollingBenchmark::report);
        }
    }

    private void measure() {
        long bytesBefore = THREADS.getCurrentThreadAllocatedBytes();
        long start = System.nanoTime();
        long events = 0;
        for (int poll = 0; poll < EMPTY_POLLS; poll++) {
            events += queue.poll().size();
        }
        long middle = System.nanoTime();
        emptyBytes = THREADS.getCurrentThreadAllocatedBytes() - bytesBefore;
        for (int event = 0; event < EVENTS; event++) {
            queue.watch(-1, settled);
            events += queue.poll().size();
        }
        eventNanos.add((double) (System.nanoTime() - middle) / EVENTS);
        emptyNanos.add((double) (middle - start) / EMPTY_POLLS);
        if (events != EVENTS) {
            throw new IllegalStateException("the polls gave " + events + " events, and not " + EVENTS);
        }
    }

    private void report() {
        System.out.printf(
                Locale.ROOT,
                "%d pending: an empty poll takes %.1f ns and %.3f bytes; watching and polling one event takes %.0f ns%n",
                queue.pending(),
                median(emptyNanos),
                (double) emptyBytes / EMPTY_POLLS,
                median(eventNanos));
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
