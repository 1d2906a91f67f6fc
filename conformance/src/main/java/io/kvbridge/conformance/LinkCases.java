package io.kvbridge.conformance;

import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.Injector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.random.RandomGenerator;

/**
 * Links that start and end. Every reader in these cases does stop, so nothing may be quarantined: the hook would end a
 * healthy process. They are hardest on a path whose source cannot stop a reader, and so depends on being told.
 */
final class LinkCases {
    /** In order. The source asks for the key just before it offers its probe, which a closed reader never answers. */
    private static final List<String> SET_UP_CALLS =
            List.of("TransportProvider.start", "Puller.open", "Session.connect", "Puller.register", "Registration.key");

    /** The rounds of a case that looks for a race, at a size scale of 1. */
    private static final int ROUNDS = 400;

    private LinkCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            String prefix = "links." + mode + ".";
            for (Role role : Role.values()) {
                cases.add(
                        new Case(prefix + role + "-closes-during-the-probe", run -> closeDuringProbe(run, mode, role)));
                cases.add(new Case(prefix + role + "-closes-during-set-up", run -> closeDuringSetUp(run, mode, role)));
            }
            cases.add(new Case(prefix + "reader-pauses-past-the-peer-timeout", run -> longPause(run, mode)));
            cases.add(new Case(prefix + "both-close-as-the-set-up-ends", run -> closeAsSetUpEnds(run, mode)));
            cases.add(new Case(prefix + "every-new-link-works", run -> manyLinks(run, mode)));
        }
        return cases;
    }

    /** A puller's first bytes are its probe, so that is what the valve holds. On a pipe it holds the first copy. */
    private static void closeDuringProbe(CaseRun run, Mode mode, Role first) {
        Handoff handoff = handoff(run, mode);
        run.destination().valve.shutAfter(1);
        handoff.start();
        run.eventually("the first byte has arrived", run.destination().valve::holding);
        closeBoth(run, first);
    }

    /** Closes while either side is inside each of the calls that set a path up, and the other side has gone ahead. */
    private static void closeDuringSetUp(CaseRun run, Mode mode, Role first) {
        run.injectable = true;
        for (String call : SET_UP_CALLS) {
            for (Role slow : Role.values()) {
                run.context = "the " + slow + " was inside " + call;
                Handoff handoff = handoff(run, mode);
                Injector injector = run.endpoint(slow).handle.injector();
                injector.delay(call, run.subject.scaled(Duration.ofMillis(100)));
                handoff.start();
                handoff.reaches(call, injector::hit);
                closeBoth(run, first);
                run.forgetEndpoints();
            }
        }
    }

    /** Some orders of events cannot be forced from outside, so this closes at many moments near the end of the set-up. */
    private static void closeAsSetUpEnds(CaseRun run, Mode mode) {
        run.valved = false;
        RandomGenerator random = new SplittableRandom(run.seed());
        double longestDelayNanos = 1e6;
        for (int round = 1; round <= ROUNDS * run.subject.sizeScale; round++) {
            run.context = "the bridges of round " + round + " closed";
            Handoff handoff = handoff(run, mode);
            handoff.start();
            LockSupport.parkNanos((long) random.nextDouble(longestDelayNanos));
            // However fast the machine is, about a third of the copies have ended by now.
            longestDelayNanos *= handoff.operation(Role.DESTINATION).poll().isPresent() ? 0.8 : 1.1;
            closeBoth(run, random.nextInt(4) == 0 ? Role.SOURCE : Role.DESTINATION);
            run.forgetEndpoints();
        }
    }

    /** No timeout is short enough to rescue a link whose set-up has stalled. */
    private static void manyLinks(CaseRun run, Mode mode) {
        run.valved = false;
        run.options.put("io-threads", "5");
        run.options.put("probe-timeout-millis", Long.toString(CaseRun.NEVER.toMillis()));
        for (int round = 1; round <= ROUNDS * run.subject.sizeScale; round++) {
            run.context = "link " + round + " started";
            Handoff handoff = new Handoff(run, mode, 1);
            handoff.start();
            handoff.succeed();
            closeBoth(run, mode.holder());
            run.forgetEndpoints();
        }
    }

    /** The source gives the link up while its reader is frozen. The reader then wakes, settles, and stays alive. */
    private static void longPause(CaseRun run, Mode mode) {
        // A machine that is slow enough loses the link before the copy reaches the valve, and gets twice as long.
        for (Duration timeout = Duration.ofSeconds(1); ; timeout = timeout.multipliedBy(2)) {
            run.options.put("peer-timeout-millis", Long.toString(timeout.toMillis()));
            Handoff handoff = handoff(run, mode);
            if (handoff.holdMidCopy()) {
                run.destination().worker.freeze();
                run.expect(
                        "the source", run.await("it gives up", handoff.operation(Role.SOURCE)::poll), Reason.PEER_LOST);
                run.resumeAll();
                run.await("the destination settles", handoff.operation(Role.DESTINATION)::poll);
                closeBoth(run, Role.SOURCE);
                return;
            }
            Violation.WRONG_OUTCOME.unless(timeout.toSeconds() < 30, "the copy never reached the valve");
            handoff.abandon();
            run.finish();
        }
    }

    /** Its leases stay open until the bridges close. */
    private static Handoff handoff(CaseRun run, Mode mode) {
        run.drainTimeout = run.subject.scaled(Duration.ofSeconds(10));
        return new Handoff(run, mode, 4).leaveLeaseOpen(Role.SOURCE).leaveLeaseOpen(Role.DESTINATION);
    }

    private static void closeBoth(CaseRun run, Role first) {
        for (Role role : List.of(first, first.other())) {
            Endpoint endpoint = run.endpoint(role);
            endpoint.close();
            Violation.NEEDLESS_QUARANTINE.unless(
                    endpoint.bridge.healthy() && endpoint.handle.hookCalls() == 0,
                    "the " + role + " quarantined memory, although no reader was left");
        }
    }
}
