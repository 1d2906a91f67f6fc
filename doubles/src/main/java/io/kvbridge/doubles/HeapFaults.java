package io.kvbridge.doubles;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Makes a module run out of heap at each place where it allocates, one place at a time. {@link #runInChild} starts a JVM on
 * rewritten classes, whose main method then calls {@link #sweep}.
 */
public final class HeapFaults {
    /** A real shortage also fails the allocations of the code that deals with it. */
    private static final int LONG_SHORTAGE = 6;

    private static final Map<String, Integer> VISITS = new TreeMap<>();
    private static final List<String> LATE_INITIALIZERS = new ArrayList<>();
    private static final String NOWHERE = "";

    private static String target = NOWHERE;
    private static int visitsToPass;
    private static int length;
    private static int failuresLeft;
    private static int injected;
    private static boolean enabled;
    private static boolean started;

    /** A piece of a test. */
    public interface Action {
        void run() throws Exception;
    }

    private HeapFaults() {}

    /** Runs a main class with the modules of these classes rewritten, and throws with its output if it fails. */
    public static void runInChild(Class<?> main, List<Class<?>> modules, String... arguments)
            throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory(Files.createDirectories(Path.of("target", "doubles")), "heap-faults-");
        for (Class<?> member : modules) {
            AllocationPoints.insert(member, folder);
        }
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
                "-cp",
                folder + File.pathSeparator + System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(List.of(arguments));
        Path output = folder.resolve("output");
        Process child = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            if (child.waitFor() != 0) {
                throw new AssertionError(Files.readString(output));
            }
            System.out.print(Files.readString(output));
        } finally {
            child.destroyForcibly();
        }
    }

    /**
     * Runs a round undisturbed, to learn where it allocates. Then it runs two rounds for each such place: one in which the
     * first visit fails, and one in which a later visit and the next few allocations anywhere do. It ends the JVM.
     */
    @SuppressWarnings("SystemExitOutsideMain") // A failed round may leave threads behind.
    public static void sweep(Action round) {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(thread.getName() + " died", error));
        Map<String, Integer> places = runRound(round, NOWHERE, 0, 0);
        if (!LATE_INITIALIZERS.isEmpty()) {
            fail("a shortage could break these for good", new AssertionError(LATE_INITIALIZERS));
        }
        places.forEach((place, visits) -> {
            runRound(round, place, 0, 1);
            runRound(round, place, visits / 2, LONG_SHORTAGE);
        });
        if (injected == 0) {
            fail("nothing was injected", new AssertionError());
        }
        System.out.println(injected + " shortages at " + places.size() + " places");
        System.exit(0);
    }

    /** Says that the path has started, after which no class of it may be initialized. */
    public static synchronized void started() {
        started = true;
    }

    /** Repeats a call that ran out of memory, as the core does. */
    public static <T> T repeating(Callable<T> call) throws Exception {
        while (true) {
            try {
                return call.call();
            } catch (OutOfMemoryError e) {
                // The shortage passes after a few allocations.
            }
        }
    }

    public static void repeat(Action action) throws Exception {
        repeating(() -> {
            action.run();
            return true;
        });
    }

    /** Runs something with no shortage. */
    public static void undisturbed(Action action) throws Exception {
        enable(false);
        action.run();
        enable(true);
    }

    public static void await(String what, BooleanSupplier condition) {
        for (long start = System.nanoTime(); !condition.getAsBoolean(); LockSupport.parkNanos(200_000)) {
            check(System.nanoTime() - start < 30e9, "waited in vain for " + what);
        }
    }

    public static void check(boolean condition, String otherwise) {
        if (!condition) {
            throw new AssertionError(otherwise);
        }
    }

    /** Rewritten code calls this before it allocates. */
    public static synchronized void allocating(String place) {
        if (!enabled) {
            return;
        }
        VISITS.merge(place, 1, Integer::sum);
        if (place.equals(target) && visitsToPass-- == 0) {
            failuresLeft = length;
            injected++;
        }
        if (failuresLeft > 0) {
            failuresLeft--;
            throw new OutOfMemoryError("injected at " + place);
        }
    }

    /** Rewritten static initializers call this. */
    public static synchronized void initializing(String className) {
        if (started) {
            LATE_INITIALIZERS.add(className);
        }
    }

    private static synchronized void enable(boolean value) {
        enabled = value;
    }

    /** Returns how often each place was visited. */
    private static Map<String, Integer> runRound(Action round, String place, int passes, int failures) {
        synchronized (HeapFaults.class) {
            VISITS.clear();
            target = place;
            visitsToPass = passes;
            length = failures;
            failuresLeft = 0;
            enabled = true;
        }
        try {
            round.run();
        } catch (Exception | Error e) {
            fail(failures + " failures from visit " + passes + " of " + place, e);
        }
        synchronized (HeapFaults.class) {
            return new TreeMap<>(VISITS);
        }
    }

    private static void fail(String what, Throwable cause) {
        new AssertionError(what + " (the round was for " + target + ")", cause).printStackTrace();
        Runtime.getRuntime().halt(1);
    }
}
