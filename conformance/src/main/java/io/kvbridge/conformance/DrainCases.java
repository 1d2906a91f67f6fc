package io.kvbridge.conformance;

import io.kvbridge.ConflictException;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.WorkerApi;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Paths that break, or that do not stop when they are asked to. */
final class DrainCases {
    private DrainCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            cases.add(new Case(mode + ".broken-path-is-drained-and-retried", run -> {
                broken(new Handoff(run, mode));
                run.verifyPath(mode);
            }));
            cases.add(new Case(mode + ".stalled-drain-is-forced", run -> forced(run, mode)));
            cases.add(new Case(mode + ".endless-drain-is-quarantined-until-proof", run -> quarantine(run, mode)));
            cases.add(new Case(mode + ".source-holds-until-its-reader-settles", run -> sourceWaits(run, mode)));
            cases.add(new Case(mode + ".reader-that-wakes-late-gets-no-success", run -> lateReader(run, mode)));
        }
        return cases;
    }

    private static void requirePuller(CaseRun run, Mode mode, String because) {
        run.verifyPath(mode);
        if (!run.destination().valve.pulls()) {
            throw new Case.NotApplicable(because);
        }
    }

    static void broken(Handoff handoff) {
        handoff.startAndHold();
        handoff.to.endpoint.valve.breakPath();
        handoff.succeed();
    }

    private static void forced(CaseRun run, Mode mode) {
        requirePuller(run, mode, "a pipe has nothing to drain: it touches memory only during a call");
        Handoff handoff = new Handoff(run, mode);
        handoff.startAndHold();
        run.destination().valve.ignoreCancel();
        handoff.operation(Role.DESTINATION).cancel();
        handoff.end(Role.DESTINATION, Reason.CANCELLED);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        run.verifyPath(mode);
    }

    private static void quarantine(CaseRun run, Mode mode) {
        // A pipe's thread will be stuck, and must not be the one that keeps the time.
        run.options.put("io-threads", "2");
        // The source keeps its own long drain deadline: only the destination lacks proof.
        run.source();
        run.drainTimeout = run.subject.scaled(Duration.ofMillis(200));
        Endpoint destination = run.destination();
        Handoff handoff = new Handoff(run, mode);
        handoff.startAndHold();
        destination.valve.ignoreForce();
        run.eventually("a read is stuck", destination.valve::stuck);
        Operation stuck = handoff.operation(Role.DESTINATION);
        WorkerApi.Watch watch = handoff.watch(Role.DESTINATION);
        WorkerApi.Waiter waiter = destination.api.await(stuck, false);
        stuck.cancel();
        run.expect("the verdict", run.await("the verdict", watch::verdict), Reason.CANCELLED);
        run.eventually("the read is quarantined", () -> watch.quarantined().isPresent() || handoff.to.released());
        if (handoff.to.released()) {
            // The blocks were released too early. Report a late write if one follows, since that says more.
            run.verifyPath(mode);
            handoff.to.checkMarker();
        }
        handoff.to.checkHeld("a read that may still write has no proof");
        Violation.EARLY_RELEASE.unless(stuck.poll().isEmpty(), "it settled with no proof");
        Violation.WRONG_OUTCOME.unless(!destination.bridge.healthy(), "a bridge with a quarantine says it is healthy");
        run.eventually("the onQuarantine hook runs", () -> destination.handle.hookCalls() > 0);
        run.eventually("await gives up", waiter::done);
        run.refused("await of a quarantined read", QuarantinedException.class, waiter::outcome);
        run.refused(
                "a claim of a quarantined block",
                ConflictException.class,
                () -> handoff.to.pool.claim(handoff.to.ids[0]));
        run.resumeAll();
        handoff.end(Role.DESTINATION, Reason.CANCELLED);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        run.eventually("the bridge is healthy again", destination.bridge::healthy);
        run.verifyPath(mode);
        // With so short a drain deadline, closing could time out on a slow machine. Retiring waits for its proof.
        for (Blocks blocks : destination.blocks) {
            blocks.checkMarker();
            destination.succeed("retire", blocks.pool.retire());
        }
        destination.close();
    }

    private static void sourceWaits(CaseRun run, Mode mode) {
        run.grace = Duration.ofHours(1);
        requirePuller(run, mode, "a pipe's source copies the bytes out itself, and has no reader to wait for");
        Handoff handoff = new Handoff(run, mode);
        handoff.startAndHold();
        run.destination().worker.freeze();
        handoff.operation(Role.SOURCE).cancel();
        run.expect("the verdict", run.await("the verdict", handoff.watch(Role.SOURCE)::verdict), Reason.CANCELLED);
        // Let 20 ms pass on the source's own timers. A source that did not wait for its reader has settled by then.
        Endpoint source = run.source();
        Grant clock = source.bridge.grantRead(
                source.within(Duration.ofMillis(20)), source.take(1).view());
        source.expect("unused grant", clock, Reason.TIMED_OUT);
        Violation.EARLY_RELEASE.unless(
                handoff.operation(Role.SOURCE).poll().isEmpty(), "the source settled within its grace, under a reader");
        handoff.from.checkHeld("its reader has not settled, and the grace has not passed");
        run.destination().worker.thaw();
        handoff.end(Role.DESTINATION, Reason.PEER_CANCELLED);
        handoff.end(Role.SOURCE, Reason.CANCELLED);
    }

    /** The source reuses its blocks while the reader is frozen, and then the reader's copy goes on. */
    private static void lateReader(CaseRun run, Mode mode) {
        run.options.put("force-after-millis", Long.toString(Duration.ofHours(1).toMillis()));
        Handoff handoff = new Handoff(run, mode);
        handoff.startAndHold();
        run.destination().valve.ignoreCancel();
        run.destination().worker.freeze();
        handoff.operation(Role.SOURCE).cancel();
        handoff.end(Role.SOURCE, Reason.CANCELLED);
        run.resumeAll();
        // A success is allowed if the bytes had left the source before the reuse. Handoff.end checks them.
        handoff.end(Role.DESTINATION, Reason.PEER_CANCELLED, Reason.NONE);
        run.verifyPath(mode);
    }
}
