package io.kvbridge.sim;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Runs real bridges through seeded schedules of faults, and checks the rules after every step. {@code docs/protocol.md}
 * has the commands.
 */
public final class Simulator {
    private static final int PROGRESS_EVERY = 50_000;

    private final MemorySegment memory = Arena.ofAuto().allocate(Ram.BYTES);
    private final Map<Reached, Long> counts = new EnumMap<>(Reached.class);

    /** Takes the number of schedules and the first seed. A single schedule is traced. */
    public static void main(String[] arguments) {
        if (arguments.length != 2
                || !arguments[0].matches("[1-9][0-9]{0,11}")
                || !arguments[1].matches("[0-9]{1,18}")) {
            System.err.println("Give the number of schedules and the first seed, both as whole numbers.");
            System.exit(2);
        }
        long schedules = Long.parseLong(arguments[0]);
        long firstSeed = Long.parseLong(arguments[1]);
        Simulator simulator = new Simulator();
        for (long done = 1; done <= schedules; done++) {
            simulator.run(firstSeed + done - 1, schedules == 1 ? System.out::println : null);
            if (done % PROGRESS_EVERY == 0 || done == schedules) {
                System.out.printf(Locale.ROOT, "%,d schedules from seed %d broke no rule%n", done, firstSeed);
            }
        }
        for (Reached state : Reached.values()) {
            System.out.printf(Locale.ROOT, "%,12d reached %s%n", simulator.count(state), state);
        }
    }

    /** Runs schedules until one breaks a rule, and throws then. */
    public static void search(int schedules) {
        Simulator simulator = new Simulator();
        for (int seed = 0; seed < schedules; seed++) {
            simulator.run(seed, null);
        }
    }

    /** How many schedules have reached the state. */
    long count(Reached state) {
        return counts.getOrDefault(state, 0L);
    }

    /** Runs one schedule, and returns its fingerprint. {@code trace} may be null. */
    long run(long seed, Consumer<String> trace) {
        World world = new World(seed, memory, trace);
        try (var _ = TestLog.capture(trace != null, (message, thrown) -> logged(world, message, thrown))) {
            play(world);
        } catch (Violation | RuntimeException | OutOfMemoryError e) {
            String rule = e instanceof Violation ? e.getMessage() : "exception: " + e;
            throw new Violation(rule + " (replay with: scripts/simulate 1 " + seed + ")", e);
        } finally {
            world.nodes.forEach(Node::freeBuffers);
        }
        world.reached().forEach(state -> counts.merge(state, 1L, Long::sum));
        return world.fingerprint();
    }

    /** A bridge logs what it catches, and only a shortage is no fault of its own. */
    private static void logged(World world, String message, Throwable thrown) {
        world.say("log", message);
        if (thrown != null && !(thrown instanceof OutOfMemoryError)) {
            world.violate("exception: " + message + ": " + thrown, thrown);
        }
    }

    private static void play(World world) {
        world.faults.begin();
        Workload workload = new Workload(world);
        world.runUntil(() -> false);
        world.faults.end();
        if (world.shortages.struck()) {
            workload.checkRecovery();
            world.runUntil(() -> false);
        }
        for (Node node : world.nodes) {
            if (node.usable()) {
                node.close();
            }
        }
        world.runUntil(() -> false);
        // Only now does a source that could not stop its readers get its proof.
        world.nodes.forEach(world.fabric::exited);
        world.runUntil(() -> false);
        world.referee.requireAllOver();
        world.throwIfViolated();
        workload.requireSuccessIfCalm();
        for (Node node : world.nodes) {
            if (!node.dead && !(node.stillOpen().isEmpty() && node.sockets.isEmpty() && node.bridge.healthy())) {
                world.violate("leak: " + node + " has closed, but has " + node.stillOpen() + " or is unhealthy", null);
            }
        }
        world.throwIfViolated();
    }
}
