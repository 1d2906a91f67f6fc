package io.kvbridge.conformance;

import io.kvbridge.conformance.worker.Injector;
import io.kvbridge.conformance.worker.Shortages;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/**
 * Shortages of one kind, one after another, each in a random side of a {@link TrafficPair}. After each, handoffs must
 * succeed again or the bridge must have stopped, and no block may be held, overwritten or wrongly reported as arrived.
 */
final class ShortageSoak {
    /** Leaks are looked for after this many, and after each bridge that stops. */
    private static final int SHORTAGES_PER_LEAK_CHECK = 50;
    /** A stopped bridge keeps memory, so a worker with too many would be short for good. */
    private static final int STOPS_PER_WORKER = 12;

    /**
     * If the heap runs out at the wrong moment, the JDK loses the socket or the I/O buffer that it is making. A link has four
     * sockets, and a bridge frees its buffers together, so a leak of the bridge's own would still show.
     */
    private static final Map<String, Integer> JDK_HEAP_LOSSES =
            Map.of(CaseRun.DESCRIPTORS, 3, CaseRun.NATIVE_BYTES, 256 << 10);

    private static final Duration LONGEST_SHORTAGE = Duration.ofMillis(50);
    private static final List<String> CALLS = Injector.calls();

    private final CaseRun run;
    private final Shortage kind;
    private final RandomGenerator random;
    private final TrafficPair pair;
    /** Which SPI calls each side has been seen to make. An injection at any other would never happen. */
    private final Map<Role, List<String>> callsSeen = new EnumMap<>(Role.class);

    private ShortageSoak(CaseRun run, Shortage kind, RandomGenerator random) {
        this.run = run;
        this.kind = kind;
        this.random = random;
        pair = new TrafficPair(run, random.nextBoolean() ? Mode.READ : Mode.PUSH, random);
        run.jdkLosses = kind == Shortage.HEAP ? JDK_HEAP_LOSSES : Map.of();
        run.injectable = kind == Shortage.INJECTED;
        run.options.put("io-threads", List.of("1", "1", "2", "5").get(random.nextInt(4)));
    }

    static void run(CaseRun run, Shortage kind, int shortages, long seed) {
        Recovery.Tally tally = new Recovery.Tally();
        RandomGenerator random = new SplittableRandom(seed + kind.toString().hashCode());
        try {
            while (tally.total() < shortages) {
                int until = Math.min(shortages, tally.total() + SHORTAGES_PER_LEAK_CHECK);
                new ShortageSoak(run, kind, random).runUntilLeakCheck(tally, until, seed);
            }
        } finally {
            run.note("shortages: " + tally);
        }
    }

    private void runUntilLeakCheck(Recovery.Tally tally, int until, long seed) {
        warmUp();
        boolean wentOn = true;
        while (tally.total() < until && wentOn) {
            Role victim = random.nextBoolean() ? Role.SOURCE : Role.DESTINATION;
            run.context = "shortage " + (tally.total() + 1) + " of the seed " + seed + " was in the " + victim
                    + " of a " + pair.mode + " with " + run.options.get("io-threads") + " I/O threads";
            renewBridges(victim);
            int failures = pair.failures();
            boolean happened = runShort(run.endpoint(victim));
            wentOn = pair.recover(victim);
            if (happened) {
                tally.add(!wentOn ? "stopped" : pair.failures() > failures ? "went on after failures" : "went on");
            }
        }
        pair.finish();
        for (Role role : Role.values()) {
            if (run.worker(role).unhealthyBridges >= STOPS_PER_WORKER) {
                run.worker(role).kill();
            }
        }
    }

    /** Runs the traffic once with no shortage. {@link FirstUseShortage} is about what this leaves out. */
    private void warmUp() {
        for (Role role : Role.values()) {
            pair.start(role);
        }
        pair.requireSuccesses();
        for (Role role : Role.values()) {
            Worker worker = run.worker(role);
            worker.baselineOutdated |= worker.baseline.isEmpty();
            int[] counts = run.endpoint(role).handle.injector().counts();
            List<String> seen = new ArrayList<>(List.of(Injector.CANCEL));
            IntStream.range(0, counts.length).filter(i -> counts[i] > 0).forEach(i -> seen.add(CALLS.get(i)));
            callsSeen.put(role, seen);
        }
    }

    /**
     * Descriptors, threads and most native memory are needed only while a link is set up, so those get a new link.
     */
    private void renewBridges(Role victim) {
        if (random.nextInt(kind == Shortage.HEAP || kind == Shortage.INJECTED ? 4 : 1) == 0) {
            pair.close(pair.mode.holder());
            if (victim == pair.mode.owner && random.nextBoolean()) {
                pair.close(victim);
                pair.start(victim);
            }
            pair.start(pair.mode.holder());
        }
    }

    /** Starts the traffic, and has the victim run short. False if an injection's call did not come. */
    private boolean runShort(Endpoint victim) {
        if (kind == Shortage.INJECTED) {
            return inject(victim);
        }
        Shortages shortages = victim.api.shortages();
        if (kind == Shortage.HEAP) {
            // A late start lets the spike meet the set-up of a link too.
            pair.drive(random.nextBoolean() ? 0 : random.nextLong(LONGEST_SHORTAGE.toNanos()));
            shortages.spikeHeap(random.nextInt(1, 4), random.nextLong());
            return true;
        }
        kind.exhaust(shortages);
        for (int left = random.nextInt(1 + random.nextInt(kind.easings)); left > 0; left--) {
            shortages.ease();
        }
        pair.driveBriefly(LONGEST_SHORTAGE, () -> false);
        List<Endpoint> extra = new ArrayList<>();
        if (random.nextInt(8) == 0) {
            Recovery.tryToStart(run, victim.role, extra);
        }
        shortages.end();
        extra.forEach(Recovery::close);
        return true;
    }

    private boolean inject(Endpoint victim) {
        List<String> seen = Objects.requireNonNull(callsSeen.get(victim.role));
        String call = seen.get(random.nextInt(seen.size()));
        boolean afterEffect = random.nextBoolean();
        boolean ioException = random.nextBoolean() && Injector.declaresIo(call);
        run.context += ": " + (ioException ? "an IOException " : "an OutOfMemoryError ")
                + (afterEffect ? "after " : "before ") + call;
        Injector injector = victim.handle.injector();
        injector.arm(call, random.nextInt(1 << random.nextInt(4)), afterEffect, ioException);
        pair.driveBriefly(LONGEST_SHORTAGE, injector::hit);
        injector.disarm();
        return injector.hit();
    }
}
