package io.kvbridge.conformance;

import io.kvbridge.Operation;
import io.kvbridge.conformance.worker.Injector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeSet;

/**
 * One case for each call of the SPI. It makes the call throw as in a shortage: in a read and in a push, on either side,
 * at its first, middle and last use, and before and after its effect. Each shortage gets a fresh pair of bridges. A
 * size scale below 1 picks that share of the shortages.
 */
final class ShortageCases {
    private final CaseRun run;
    private final Mode mode;
    private final Endpoint victim;
    private final Injector injector;
    private final List<Handoff> handoffs = new ArrayList<>();

    private record Injection(Mode mode, Role role, int skip, boolean afterEffect, boolean ioException) {
        @Override
        public String toString() {
            return "the " + role + " of a " + mode + " got an " + (ioException ? "IOException " : "OutOfMemoryError ")
                    + (afterEffect ? "after" : "before") + " use " + (skip + 1);
        }
    }

    private ShortageCases(CaseRun run, Mode mode, Role role) {
        this.run = run;
        this.mode = mode;
        victim = run.endpoint(role);
        injector = victim.handle.injector();
    }

    static List<Case> all() {
        return Injector.calls().stream()
                .map(call -> new Case("shortage." + call, run -> sweep(run, call)))
                .toList();
    }

    private static void sweep(CaseRun run, String call) {
        run.injectable = true;
        run.drainTimeout = run.subject.scaled(Duration.ofSeconds(5));
        List<Injection> injections = injections(run, call);
        if (injections.isEmpty()) {
            throw new Case.NotApplicable("this path and these devices never make the call");
        }
        Collections.shuffle(injections, new Random(call.hashCode()));
        int rounds = (int) Math.ceil(injections.size() * Math.min(1, run.subject.sizeScale));
        Recovery.Tally tally = new Recovery.Tally();
        for (Injection injection : injections.subList(0, rounds)) {
            run.context = injection + " of " + call;
            ShortageCases round = new ShortageCases(run, injection.mode, injection.role);
            round.injector.arm(call, injection.skip, injection.afterEffect, injection.ioException);
            round.runTo(tally);
            run.finish();
        }
        run.note("shortages: " + tally);
    }

    private static List<Injection> injections(CaseRun run, String call) {
        List<Injection> injections = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (Role role : Role.values()) {
                int uses = uses(run, mode, role)[Injector.calls().indexOf(call)];
                for (int skip : uses == 0 ? List.<Integer>of() : new TreeSet<>(List.of(0, uses / 2, uses - 1))) {
                    for (boolean afterEffect : List.of(false, true)) {
                        injections.add(new Injection(mode, role, skip, afterEffect, false));
                        if (Injector.declaresIo(call)) {
                            injections.add(new Injection(mode, role, skip, afterEffect, true));
                        }
                    }
                }
            }
        }
        return injections;
    }

    /** How often a side makes each call when nothing is injected. */
    private static int[] uses(CaseRun run, Mode mode, Role role) {
        Map<Role, int[]> uses = run.spiCallCounts().computeIfAbsent(mode, _ -> {
            new ShortageCases(run, mode, role).work();
            Map<Role, int[]> counts = new EnumMap<>(Role.class);
            for (Role each : Role.values()) {
                run.endpoint(each).close();
                counts.put(each, run.endpoint(each).handle.injector().counts());
            }
            run.finish();
            return counts;
        });
        return Objects.requireNonNull(uses.get(role));
    }

    private void runTo(Recovery.Tally tally) {
        work();
        if (injector.hit()) {
            recover();
        }
        run.checkMarkers();
        tolerate(victim::close);
        injector.disarm();
        boolean stopped = Recovery.close(victim);
        // How often a call is made depends on timing, so its last use may not have come this time.
        if (injector.hit()) {
            tally.add(stopped ? "stopped" : victim.handle.hookCalls() > 0 ? "went on after a quarantine" : "went on");
        }
    }

    /** Steps that make every call between them. They end early once the call has thrown. */
    private void work() {
        List<Runnable> steps = List.of(
                () -> start(bulk()),
                () -> start(new Handoff(
                        mode, run.source().take(2, 64, 40), run.destination().take(2, 64, 40))),
                this::cancelInMidCopy);
        for (Runnable step : steps) {
            if (!injector.hit()) {
                tolerate(step);
                endHandoffs();
            }
        }
        for (Role role : Role.values()) {
            if (!injector.hit()) {
                tolerate(() -> retire(run.endpoint(role)));
            }
        }
    }

    private Handoff bulk() {
        return new Handoff(run, mode, 4);
    }

    private void start(Handoff handoff) {
        handoffs.add(handoff);
        handoff.start();
    }

    private void cancelInMidCopy() {
        Handoff handoff = bulk();
        Endpoint destination = run.destination();
        destination.valve.shutAfter(handoff.to.view().totalBytes() / 2 + 1000);
        start(handoff);
        run.eventually("the copy reaches the valve", () -> injector.hit() || destination.valve.holding());
        handoff.operation(Role.DESTINATION).cancel();
    }

    private void retire(Endpoint endpoint) {
        endpoint.checkMarkers();
        Operation retiring = endpoint.blocks.removeFirst().pool.retire();
        run.eventually(
                "the " + endpoint.role + "'s pool retires or is quarantined",
                () -> retiring.poll().isPresent() || !endpoint.bridge.healthy());
    }

    /** Returns whether they all succeeded. The valve opens only afterwards, so that a read which was let go lands late. */
    private boolean endHandoffs() {
        boolean succeeded = !handoffs.isEmpty();
        for (Handoff handoff : handoffs) {
            succeeded &= handoff.endInAnyWay();
        }
        handoffs.clear();
        run.resumeAll();
        return succeeded;
    }

    /** Requires a handoff to succeed again: on the same bridge, or else on a new one with the same peer. */
    private void recover() {
        injector.disarm();
        run.eventually("a handoff succeeds again, or the " + victim.role + " stops", () -> {
            tolerate(() -> start(bulk()));
            return (endHandoffs() && victim.bridge.healthy()) || victim.stopped();
        });
        if (victim.stopped()) {
            Recovery.checkSaysItStopped(victim);
            run.restart(victim.role, 0);
            run.verifyPath(mode);
        }
    }

    /** The caller of the API may get the injected error, or find that its bridge has stopped. */
    private void tolerate(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            if (!injector.hit() || !(String.valueOf(e.getMessage()).contains("injected at") || victim.stopped())) {
                throw e;
            }
        }
    }
}
