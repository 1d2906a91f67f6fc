package io.kvbridge.conformance;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** Fault after fault on one pair of bridges, each on blocks that the one before has just given back. */
final class Soak {
    // A kill costs a new process, and as much time as fifty other faults.
    private static final int KILL_ONE_IN = 100;

    private final int faults;
    private final long seed;
    private final RandomGenerator random;
    private final Map<String, Integer> counts = new TreeMap<>();
    private final Map<Role, Blocks> struck = new HashMap<>();
    private final Map<Role, Blocks> following = new HashMap<>();

    Soak(int faults, long seed) {
        this.faults = faults;
        this.seed = seed;
        random = new SplittableRandom(seed);
    }

    void run(Scene scene) {
        scene.grace = Duration.ofMillis(5);
        scene.drainTimeout = scene.subject.scaled(Duration.ofSeconds(20));
        for (int done = 0; done < faults; done++) {
            Mode mode = pick(Mode.values());
            try {
                counts.merge(strike(scene, mode), 1, Integer::sum);
                scene.wake();
                Handoff after = next(scene, mode, following, 8);
                after.start();
                after.succeed();
                forget(scene);
            } catch (AssertionError | RuntimeException e) {
                AssertionError failure = new AssertionError(
                        e.getMessage() + "; in fault " + (done + 1) + ", a " + mode + ", of the seed " + seed, e);
                failure.setStackTrace(e.getStackTrace());
                throw failure;
            }
        }
        scene.note(faults + " faults in mid-copy with the seed " + seed + ": " + counts);
    }

    private String strike(Scene scene, Mode mode) {
        Role role = pick(Role.values());
        Supplier<Handoff> handoffs = () -> next(scene, mode, struck, scene.blocks());
        if (random.nextInt(KILL_ONE_IN) == 0) {
            PeerCases.kill(handoffs.get(), role);
            struck.remove(role);
            following.remove(role);
            scene.restart(role, 0);
            return "kill";
        }
        // A timeout is mostly waiting, so it is the rarer of the two.
        Fault fault = random.nextInt(8) == 0 ? Fault.TIMEOUT : Fault.CANCEL;
        int kind = random.nextInt(10);
        if (kind < 3) {
            PeerCases.freeze(handoffs, role, fault);
            return "freeze";
        }
        if (kind < 5) {
            return StageCases.race(handoffs.get())
                    ? "cancel at full speed"
                    : "cancel at full speed, after the last byte";
        }
        if (kind < 6) {
            DrainCases.broken(handoffs.get());
            return "broken path";
        }
        // From here on, a whole window has arrived even if several pipes share the bytes.
        long bytes = random.nextLong(scene.bytes() * 3 / 8, scene.bytes() - Scene.BLOCK_BYTES);
        Handoff handoff = fault.prepare(role, handoffs, candidate -> candidate.holdAt(bytes));
        fault.endBoth(handoff, role);
        return fault == Fault.CANCEL ? "cancel" : "timeout";
    }

    /** A handoff on the pools of the last one of its kind, whose markers are checked first. */
    private static Handoff next(Scene scene, Mode mode, Map<Role, Blocks> last, int count) {
        Function<Role, Blocks> blocks = role -> {
            Blocks old = last.get(role);
            Blocks fresh = old == null ? scene.party(role).take(count) : old.again();
            last.put(role, fresh);
            return fresh;
        };
        return new Handoff(mode, blocks.apply(Role.SOURCE), blocks.apply(Role.DESTINATION));
    }

    /** Checks that no block is still held, and lets the workers drop the objects of this round. */
    private static void forget(Scene scene) {
        for (Role role : Role.values()) {
            Party party = scene.party(role);
            for (Blocks blocks : party.blocks) {
                blocks.awaitBack();
                Violation.LEAK.unless(blocks.pool.heldBlocks() == 0, "the " + role + " still holds blocks");
            }
            party.forgetTheRest();
        }
    }

    private <T> T pick(T[] choices) {
        return choices[random.nextInt(choices.length)];
    }
}
