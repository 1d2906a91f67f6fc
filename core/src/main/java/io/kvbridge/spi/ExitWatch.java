package io.kvbridge.spi;

import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Says when readers' processes are gone, which is the only proof that a source can get without their word. It polls,
 * because {@link ProcessHandle#onExit} would take a thread for each, for as long as it lives.
 */
public final class ExitWatch {
    private static final int MAX_WATCHED = 4096;
    private static final long FIRST_POLL_MILLIS = 20;
    private static final long MAX_POLL_MILLIS = 5000;

    private final ScheduledExecutorService thread;
    private final ArrayDeque<Watched> watched = new ArrayDeque<>();
    private @Nullable Future<?> nextPoll;
    private long pollMillis;

    private record Watched(ProcessHandle process, Runnable gone) {}

    public ExitWatch(ScheduledExecutorService thread) {
        this.thread = thread;
    }

    /** Past the limit the oldest is dropped, which withholds a proof and never fakes one. */
    public synchronized void add(ProcessHandle process, Runnable gone) {
        if (watched.size() == MAX_WATCHED) {
            watched.removeFirst();
        }
        watched.addLast(new Watched(process, gone));
        pollMillis = FIRST_POLL_MILLIS;
        schedule();
    }

    public synchronized void close() {
        watched.clear();
        schedule();
    }

    private void poll() {
        List<Watched> all;
        synchronized (this) {
            all = List.copyOf(watched);
        }
        List<Watched> gone =
                all.stream().filter(each -> !each.process().isAlive()).toList();
        synchronized (this) {
            watched.removeAll(gone);
            pollMillis = Math.min(pollMillis * 5 / 4, MAX_POLL_MILLIS);
            schedule();
        }
        gone.forEach(each -> each.gone().run());
    }

    private void schedule() {
        if (nextPoll != null) {
            nextPoll.cancel(false);
        }
        nextPoll = watched.isEmpty() ? null : thread.schedule(this::poll, pollMillis, TimeUnit.MILLISECONDS);
    }
}
