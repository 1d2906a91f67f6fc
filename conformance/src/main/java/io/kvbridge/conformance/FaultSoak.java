package io.kvbridge.conformance;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** Injects random faults into one pair of bridges. Each handoff reuses the blocks that the previous one released. */
final class FaultSoak {
    // A kill costs a new process, and as much time as fifty other faults.
    private static final int KILL_ONE_IN = 100;

    private final int faults;
    private final long seed;
    private final RandomGenerator random;
    private final Map<String, Integer> counts = new TreeMap<>();
    private final Map<Role, Blocks> faulted = new HashMap<>();
    private final Map<Role, Blocks> following = new HashMap<>();

    FaultSoak(int faults, long seed) {
        this.faults = faults;
        this.seed = seed;
        random = new SplittableRandom(seed);
    }

    void run(CaseRun run) {
        run.grace = Duration.ofMillis(5);
        run.drainTimeout = run.subject.scaled(Duration.ofSeconds(20));
        for (int done = 0; done < faults; done++) {
            Mode mode = pick(Mode.values());
            try {
                counts.merge(inject(run, mode), 1, Integer::sum);
                run.resumeAll();
                Handoff after = next(run, mode, following, 8);
                after.start();
                after.succeed();
                forget(run);
            } catch (AssertionError | RuntimeException e) {
                AssertionError failure = new AssertionError(
                        e.getMessage() + "; in fault " + (done + 1) + ", a " + mode + ", of the seed " + seed, e);
                failure.setStackTrace(e.getStackTrace());
                throw failure;
            }
        }
        run.note(faults + " faults in mid-copy with the seed " + seed + ": " + counts);
    }

    private String inject(CaseRun run, Mode mode) {
        Role role = pick(Role.values());
        Supplier<Handoff> handoffs = () -> next(run, mode, faulted, run.blocks());
        if (random.nextInt(KILL_ONE_IN) == 0) {
            PeerCases.kill(handoffs.get(), role);
            faulted.remove(role);
            following.remove(role);
            run.restart(role, 0);
            return "kill";
        }
        // A timeout is mostly waiting, so it is the rarer of the two.
        Abort abort = random.nextInt(8) == 0 ? Abort.TIMEOUT : Abort.CANCEL;
        int kind = random.nextInt(10);
        if (kind < 3) {
            PeerCases.freeze(handoffs, role, abort);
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
        long bytes = random.nextLong(run.bytes() * 3 / 8, run.bytes() - CaseRun.BLOCK_BYTES);
        Handoff handoff = abort.prepare(role, handoffs, candidate -> candidate.holdAt(bytes));
        abort.endBoth(handoff, role);
        return abort == Abort.CANCEL ? "cancel" : "timeout";
    }

    /** A handoff on the pools of the last one of its kind, whose markers are checked first. */
    private static Handoff next(CaseRun run, Mode mode, Map<Role, Blocks> last, int count) {
        Function<Role, Blocks> blocks = role -> {
            Blocks old = last.get(role);
            Blocks fresh = old == null ? run.endpoint(role).take(count) : old.renew();
            last.put(role, fresh);
            return fresh;
        };
        return new Handoff(mode, blocks.apply(Role.SOURCE), blocks.apply(Role.DESTINATION));
    }

    /** Checks that no block is still held, and lets the workers drop the objects of this round. */
    private static void forget(CaseRun run) {
        for (Role role : Role.values()) {
            Endpoint endpoint = run.endpoint(role);
            for (Blocks blocks : endpoint.blocks) {
                blocks.awaitReleased();
                Violation.LEAK.unless(blocks.pool.heldBlocks() == 0, "the " + role + " still holds blocks");
            }
            endpoint.forgetUnusedObjects();
        }
    }

    private <T> T pick(T[] choices) {
        return choices[random.nextInt(choices.length)];
    }
}
