package io.kvbridge.bindings.threads;

import io.kvbridge.spi.Pause;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Collection;
import java.util.function.BiConsumer;
import java.util.function.LongConsumer;
import org.slf4j.LoggerFactory;

/**
 * Deals with a process that is short of heap, descriptors or threads. The JVM reports a lack of heap, of native memory
 * and of threads alike, with {@link OutOfMemoryError}. This class has no static initializer for a shortage to break.
 */
public final class Shortage {
    private static final String UNDESCRIBED = "the process has run out of memory";
    private static final long PAUSE_NANOS = 10_000_000;
    private static final long PATIENCE_NANOS = 5_000_000_000L;
    private static final int HEADROOM_BYTES = 4 << 20;
    // A NIXL agent takes about ten, and more for each NIC.
    private static final int HEADROOM_DESCRIPTORS = 32;

    /** Work that may be repeated after it ran out of memory. */
    public interface Step<T, E extends Exception> {
        void run(T subject) throws E;
    }

    private Shortage() {}

    /**
     * Runs a step, and repeats it for up to five seconds while it runs out of memory. It is for steps that would leak
     * something if they were given up. Make the step beforehand: even a lambda that captures nothing needs memory at first.
     */
    public static <T, E extends Exception> void outlast(T subject, Step<T, E> step) throws E {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                step.run(subject);
                return;
            } catch (OutOfMemoryError e) {
                pauseOrThrow(startNanos, e);
            }
        }
    }

    /** Lists a native object that has just been made, and would leak if that were given up. */
    public static <T> void add(Collection<T> all, T made) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                all.add(made);
                return;
            } catch (OutOfMemoryError e) {
                pauseOrThrow(startNanos, e);
            }
        }
    }

    /** As {@link #outlast(Object, Step)}, for two objects. */
    public static <T, U> void outlast(T first, U second, BiConsumer<T, U> step) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                step.accept(first, second);
                return;
            } catch (OutOfMemoryError e) {
                pauseOrThrow(startNanos, e);
            }
        }
    }

    /** The same for a handle or a descriptor. */
    public static void outlast(long subject, LongConsumer step) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                step.accept(subject);
                return;
            } catch (OutOfMemoryError e) {
                pauseOrThrow(startNanos, e);
            }
        }
    }

    /**
     * Wraps the address of a native object that has just been made, and would leak if the wrapping were given up.
     */
    public static MemorySegment segmentAt(long address) {
        for (long startNanos = System.nanoTime(); ; ) {
            try {
                return MemorySegment.ofAddress(address);
            } catch (OutOfMemoryError e) {
                pauseOrThrow(startNanos, e);
            }
        }
    }

    /** Keeps a thread that has just failed from spinning on the same failure. */
    public static void pause() {
        Pause.nanos(PAUSE_NANOS);
    }

    /** A failure's cause in words, even with no heap left. */
    public static String describe(Throwable failure) {
        try {
            String message = failure.getMessage();
            return failure instanceof IOException && message != null ? message : failure.toString();
        } catch (OutOfMemoryError e) {
            return UNDESCRIBED;
        }
    }

    /** The same after some words of context, if there is heap for them. */
    public static String describe(String context, Throwable failure) {
        try {
            return context + describe(failure);
        } catch (OutOfMemoryError e) {
            return UNDESCRIBED;
        }
    }

    /**
     * Logs something unexpected on the current thread, waiting for the memory to do so. It never throws for lack of
     * it.
     */
    public static void report(Throwable failure) {
        try {
            outlast(
                    failure,
                    cause -> LoggerFactory.getLogger(Shortage.class)
                            .error(
                                    "Unexpected failure on the thread {}",
                                    Thread.currentThread().getName(),
                                    cause));
        } catch (OutOfMemoryError e) {
            // The work that the failure touched has been failed or will be repeated, so only the log misses it.
        }
    }

    /**
     * Throws unless there is room for a step that cannot be repeated, such as initializing a class or a driver.
     */
    @SuppressWarnings("ReachabilityFenceUsage") // It only keeps the allocation from being optimized away.
    public static void requireHeadroom() throws IOException {
        Reference.reachabilityFence(new byte[HEADROOM_BYTES]);
        requireDescriptorsAndThreads();
    }

    /**
     * Throws if the process is short of descriptors or threads now. Call it before taking a failure to be permanent, where
     * the library does not say why it failed.
     */
    public static void ruleOut(Throwable failure) throws IOException {
        try {
            requireDescriptorsAndThreads();
        } catch (IOException e) {
            throw new IOException(failure.getMessage() + "; " + e.getMessage(), failure);
        }
    }

    private static void requireDescriptorsAndThreads() throws IOException {
        FileInputStream[] opened = new FileInputStream[HEADROOM_DESCRIPTORS];
        try {
            for (int i = 0; i < opened.length; i++) {
                opened[i] = new FileInputStream("/dev/null");
            }
        } catch (IOException e) {
            throw new IOException("the process is short of file descriptors; raise the limit with 'ulimit -n'", e);
        } finally {
            for (int i = 0; i < opened.length && opened[i] != null; i++) {
                opened[i].close();
            }
        }
        // It throws OutOfMemoryError if there is no thread to be had.
        Thread.ofPlatform().daemon().start(() -> {});
    }

    /** For a loop that outlasts a shortage: pauses, or gives up five seconds after the first attempt. */
    public static void pauseOrThrow(long startNanos, OutOfMemoryError error) {
        if (System.nanoTime() - startNanos > PATIENCE_NANOS) {
            throw error;
        }
        pause();
    }
}
