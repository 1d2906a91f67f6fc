package io.kvbridge.internal.lock;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs work that may block, for steps. Set-up and clean-up have threads of their own, so that a slow driver call cannot
 * hold up the freeing of memory.
 */
public final class Workers {
    private final Monitor monitor;
    private final Executor setUpThreads;
    private final Executor cleanUpThreads;

    public Workers(Monitor monitor, Executor setUpThreads, Executor cleanUpThreads) {
        this.monitor = monitor;
        this.setUpThreads = setUpThreads;
        this.cleanUpThreads = cleanUpThreads;
    }

    /** Runs the work on a worker, and then exactly one of the two steps. */
    public <T> void setUp(Callable<T> work, Consumer<T> then, Consumer<Throwable> otherwise) {
        handOff(setUpThreads, new Job<>(work, then, otherwise));
    }

    /**
     * Runs each closing call on a worker, again if it throws. {@code then} is a step, and runs if all returned.
     */
    public void cleanUp(List<Runnable> closers, Runnable then) {
        Runnable[] inOrder = closers.toArray(new Runnable[0]);
        handOff(cleanUpThreads, () -> {
            for (Runnable closer : inOrder) {
                if (!Retries.insist(closer)) {
                    return;
                }
            }
            monitor.run(then);
        });
    }

    private void handOff(Executor threads, Runnable task) {
        Runnable once = new Once(task);
        monitor.afterwards(() -> threads.execute(once));
    }

    /** It allocates all that it needs beforehand, so that a result is never lost for lack of heap. */
    private final class Job<T> implements Runnable {
        private final Callable<T> work;
        private final Runnable report;
        private @Nullable T result;
        private @Nullable Throwable failure;

        Job(Callable<T> work, Consumer<T> then, Consumer<Throwable> otherwise) {
            this.work = work;
            report = () -> {
                if (failure == null) {
                    then.accept(Objects.requireNonNull(result));
                } else {
                    otherwise.accept(failure);
                }
            };
        }

        @Override
        public void run() {
            try {
                result = work.call();
            } catch (Throwable e) {
                failure = e;
            }
            monitor.run(report);
        }
    }
}
