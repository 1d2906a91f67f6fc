package io.kvbridge.conformance;

import io.kvbridge.conformance.worker.Traffic;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;

/**
 * Two bridges that keep up {@link Traffic} while one of them runs short, and the checks that follow a shortage.
 */
final class TrafficPair {
    private static final int HANDOFFS_DURING_A_SHORTAGE = 4;

    final Mode mode;
    private final CaseRun run;
    private final RandomGenerator random;
    private final Map<Role, Traffic> traffic = new EnumMap<>(Role.class);

    TrafficPair(CaseRun run, Mode mode, RandomGenerator random) {
        this.run = run;
        this.mode = mode;
        this.random = random;
        run.valved = false;
        run.drainTimeout = run.subject.scaled(Duration.ofSeconds(15));
        run.options.put("staging-windows", "4");
        run.options.put("spin-micros", "20");
        // The JDK can lose a socket that it is accepting as the heap runs out. Only silence shows that.
        run.options.put("peer-timeout-millis", Long.toString(run.drainTimeout.toMillis() / 2));
        run.options.put("probe-timeout-millis", Long.toString(run.drainTimeout.toMillis()));
    }

    /** Gives a side a new bridge. */
    void start(Role role) {
        Duration deadline = run.subject.scaled(Duration.ofSeconds(1));
        traffic.put(role, run.restart(role, 0).handle.startTraffic(role == Role.SOURCE, deadline, random.nextLong()));
    }

    void close(Role role) {
        if (run.endpoint(role).open()) {
            traffic(role).close();
        }
        traffic.remove(role);
        run.endpoint(role).finish();
    }

    /** Closes both bridges, and checks that they have leaked nothing. */
    void finish() {
        close(mode.holder());
        close(mode.owner);
        run.finish();
    }

    int failures() {
        return traffic.values().stream().mapToInt(Traffic::failures).sum();
    }

    /** Starts the handoffs after a delay. They go on until {@link #recover}. */
    void drive(long delayNanos) {
        traffic(mode.owner).serve();
        traffic(mode.holder()).drive(run.endpoint(mode.owner).bridge.address().orElseThrow(), delayNanos);
    }

    /** Starts the handoffs, and waits until a few have ended, the condition holds, or the time is over. */
    void driveBriefly(Duration longest, BooleanSupplier enough) {
        Traffic holder = traffic(mode.holder());
        int until = holder.ended() + HANDOFFS_DURING_A_SHORTAGE;
        drive(0);
        CaseRun.waitFor(run.subject.scaled(longest), () -> enough.getAsBoolean() || holder.ended() >= until);
    }

    void requireSuccesses() {
        drive(0);
        Violation.WRONG_OUTCOME.unless(worksAgain(run.endpoint(mode.owner)), "a bridge stopped with no shortage");
    }

    /**
     * Ends the handoffs after a shortage, and returns whether the victim's bridge went on. If it has stopped, it must say
     * so, and its peer must get its blocks back and work with a new bridge in the victim's process.
     */
    boolean recover(Role role) {
        Endpoint victim = run.endpoint(role);
        if (worksAgain(victim)) {
            return true;
        }
        Recovery.checkSaysItStopped(victim);
        Traffic old = traffic(role);
        run.eventually("the stopped " + role + " ends every wait", old::waitsEnded);
        start(role);
        requireSuccesses();
        old.close();
        checkBytes(role, old);
        Recovery.close(victim);
        return false;
    }

    private boolean worksAgain(Endpoint victim) {
        for (Role role : List.of(mode.holder(), mode.owner)) {
            Traffic side = traffic(role);
            side.finish();
            boolean ended = CaseRun.waitFor(run.subject.waitLimit(), () -> side.idle() || victim.stopped());
            traffic.forEach(TrafficPair::checkBytes);
            Violation.HANG.unless(
                    ended,
                    () -> "the " + role + " neither works again nor has stopped" + dump(Role.SOURCE)
                            + dump(Role.DESTINATION));
        }
        for (Role role : Role.values()) {
            Violation.LEAK.unless(
                    traffic(role).heldBlocks() == 0 || victim.stopped(),
                    () -> "the " + role + " holds blocks of no lease" + dump(role));
            Violation.NEEDLESS_QUARANTINE.unless(
                    run.endpoint(role).handle.hookCalls() == 0 || victim.stopped(),
                    "the " + role + " went on, but had run its onQuarantine hook");
        }
        return !victim.stopped();
    }

    private String dump(Role role) {
        return "\n--- the " + role + "'s last failure: " + traffic(role).lastFailure() + "\n"
                + run.endpoint(role).bridge.dump();
    }

    private Traffic traffic(Role role) {
        return Objects.requireNonNull(traffic.get(role));
    }

    private static void checkBytes(Role role, Traffic side) {
        Violation.FALSE_SUCCESS.unless(
                side.falseSuccesses() == 0, "the " + role + " reported a success without the granted data");
        Violation.LATE_WRITE.unless(side.lateWrites() == 0, "the " + role + "'s blocks changed after their release");
    }
}
