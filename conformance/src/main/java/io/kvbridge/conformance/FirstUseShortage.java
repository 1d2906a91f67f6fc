package io.kvbridge.conformance;

import io.kvbridge.conformance.worker.Shortages;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/**
 * A shortage in a new JVM, while it makes its first pool, link and copies. Whatever is set up once, such as a class or a
 * native function, must work when the shortage is over. It eases step by step, so that each step of the set-up meets it
 * in turn.
 *
 * <p>The JVM's first bridge starts before the shortage. The JDK sets up its own socket classes then, and never tries
 * again if that fails.
 */
final class FirstUseShortage {
    /** Longer than a listener waits before it accepts again. */
    private static final Duration STEP = Duration.ofMillis(300);

    private static final int HEAP_STEPS = 40;

    private FirstUseShortage() {}

    static void run(CaseRun run, Shortage kind, long seed) {
        RandomGenerator random = new SplittableRandom(seed);
        Mode mode = random.nextBoolean() ? Mode.READ : Mode.PUSH;
        Recovery.Tally tally = new Recovery.Tally();
        for (Role victim : Role.values()) {
            run.context = "the " + victim + " of a " + mode + " ran short, with the seed " + seed;
            run.worker(victim).kill();
            try {
                tally.add(wentOn(run, kind, new TrafficPair(run, mode, random), victim, seed) ? "went on" : "stopped");
            } catch (UncheckedIOException e) {
                // The suite has used the path by now, so this is no absent hardware.
                throw Violation.WRONG_OUTCOME.of("after the shortage, " + e.getMessage());
            }
        }
        run.note("shortages: " + tally);
    }

    private static boolean wentOn(CaseRun run, Shortage kind, TrafficPair pair, Role victim, long seed) {
        Shortages shortages = run.worker(victim).api.shortages();
        if (kind != Shortage.HEAP) {
            List<Endpoint> started = new ArrayList<>(List.of(run.another(victim)));
            kind.exhaust(shortages);
            for (int step = 0; step < kind.easings && !Recovery.tryToStart(run, victim, started); step++) {
                shortages.ease();
            }
            shortages.end();
            started.forEach(Recovery::close);
        }
        for (Role role : Role.values()) {
            pair.start(role);
        }
        if (kind == Shortage.HEAP) {
            pair.drive(new SplittableRandom(seed).nextLong(STEP.toNanos()));
            shortages.spikeHeap(HEAP_STEPS, seed);
        } else {
            kind.exhaust(shortages);
            for (int step = 0; step < kind.easings; step++) {
                pair.driveBriefly(STEP, () -> false);
                shortages.ease();
            }
            shortages.end();
        }
        boolean wentOn = pair.recover(victim);
        run.worker(victim).baselineOutdated = true;
        pair.finish();
        return wentOn;
    }
}
