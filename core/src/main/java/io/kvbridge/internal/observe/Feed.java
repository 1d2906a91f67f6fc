package io.kvbridge.internal.observe;

import io.kvbridge.Series;
import io.kvbridge.Statistics;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import java.util.ArrayList;
import java.util.List;

/**
 * Carries events from the steps to one {@link Statistics.Listener}, in order. They go in batches, because a
 * callback for each operation would cost more than a small copy does.
 */
public final class Feed {
    static final int MAX_WAITING = 1 << 16;
    private static final int FULL_BATCH = 4096;
    private static final long BATCH_NANOS = 100_000_000;

    private final Monitor monitor;
    private final Statistics.Listener listener;
    private final Timers.Timer batchIsDue;
    private List<Runnable> waiting = new ArrayList<>();
    private boolean delivering;
    private boolean urgent;
    private boolean batching = true;

    public Feed(Monitor monitor, Statistics.Listener listener) {
        this.monitor = monitor;
        this.listener = listener;
        batchIsDue = monitor.timers().timer(this::send);
    }

    void added(Series series) {
        add(() -> listener.added(series), true);
    }

    void settled(Series series, long nanos) {
        if (waiting.size() < MAX_WAITING) {
            add(() -> listener.settled(series, nanos), waiting.size() >= FULL_BATCH);
        }
    }

    void expired(Series series) {
        add(() -> listener.expired(series), true);
    }

    void stopBatching() {
        batching = false;
        schedule();
    }

    private void add(Runnable event, boolean atOnce) {
        waiting.add(event);
        urgent |= atOnce;
        schedule();
    }

    private void schedule() {
        if (delivering || waiting.isEmpty()) {
            return;
        }
        if (urgent || !batching) {
            send();
        } else if (!batchIsDue.isSet()) {
            batchIsDue.set(BATCH_NANOS);
        }
    }

    private void send() {
        List<Runnable> batch = waiting;
        waiting = new ArrayList<>();
        batchIsDue.clear();
        urgent = false;
        delivering = true;
        Runnable delivered = () -> {
            delivering = false;
            schedule();
        };
        monitor.callBack(() -> {
            try {
                batch.forEach(Feed::deliver);
            } finally {
                monitor.run(delivered);
            }
        });
    }

    private static void deliver(Runnable event) {
        try {
            event.run();
        } catch (RuntimeException e) {
            Log.failure("A listener of the statistics failed", e);
        }
    }
}
