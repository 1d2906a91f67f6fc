package io.kvbridge.internal.lock;

import io.kvbridge.spi.Pause;

/** How often, and how soon, an action that must not be lost is tried again after it throws. */
public final class Retries {
    /** An exception is rarely a shortage, and so rarely passes. */
    private static final int TRIES_AFTER_EXCEPTIONS = 8;

    /** Some ten minutes of them. */
    private static final int TRIES_AFTER_ERRORS = 1200;

    private static final long FIRST_PAUSE_NANOS = 50_000;
    private static final long LONGEST_PAUSE_NANOS = 500_000_000;

    private static final Action<Runnable> RUN = Runnable::run;
    private static final Action<AutoCloseable> CLOSE = AutoCloseable::close;

    /** Something to do to a subject. */
    public interface Action<T> {
        void run(T subject) throws Exception;
    }

    private Retries() {}

    /** Runs the action on this thread until it returns. It never throws, and returns false if it gave up. */
    public static boolean insist(Runnable action) {
        return insist(action, RUN);
    }

    /** As {@link #insist(Runnable)}, for where there may be no heap to make a lambda with. */
    public static void close(AutoCloseable resource) {
        insist(resource, CLOSE);
    }

    /** The same for any action that was made beforehand. */
    public static <T> boolean insist(T subject, Action<T> action) {
        for (int failures = 1; ; failures++) {
            try {
                action.run(subject);
                return true;
            } catch (Throwable failure) {
                if (!worthAnother(failure, failures)) {
                    return false;
                }
                Pause.nanos(pauseNanos(failures));
            }
        }
    }

    /** Logs the failure if it is the last. */
    static boolean worthAnother(Throwable failure, int failures) {
        if (failures < (failure instanceof VirtualMachineError ? TRIES_AFTER_ERRORS : TRIES_AFTER_EXCEPTIONS)) {
            return true;
        }
        Log.failure("Giving up on a call that keeps failing; what it would have freed stays allocated", failure);
        return false;
    }

    static long pauseNanos(int failures) {
        return backOffNanos(FIRST_PAUSE_NANOS, LONGEST_PAUSE_NANOS, failures);
    }

    /** The first pause, doubled this many times, but no more than the longest. */
    public static long backOffNanos(long firstNanos, long longestNanos, int doublings) {
        return doublings >= Long.numberOfLeadingZeros(firstNanos)
                ? longestNanos
                : Math.min(longestNanos, firstNanos << doublings);
    }
}
