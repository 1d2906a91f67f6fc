package io.kvbridge.store.internal.client;

import java.util.List;
import java.util.function.BiConsumer;

/** Runs a step once several others have ended. It is used within a job's steps, so it needs no lock. */
final class Countdown implements Runnable {
    private final Runnable then;
    private int left;

    private Countdown(int left, Runnable then) {
        this.left = left;
        this.then = then;
    }

    /** Starts work for each item, and gives it something to run when it has ended. */
    static <T> void forEach(List<T> items, BiConsumer<T, Runnable> start, Runnable then) {
        Countdown countdown = new Countdown(items.size() + 1, then);
        items.forEach(item -> start.accept(item, countdown));
        countdown.run();
    }

    @Override
    public void run() {
        if (--left == 0) {
            then.run();
        }
    }
}
