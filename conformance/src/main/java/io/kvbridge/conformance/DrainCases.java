package io.kvbridge.conformance;

import io.kvbridge.ConflictException;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Paths that break, or that do not stop when they are asked to. */
final class DrainCases {
    private DrainCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            cases.add(new Case(mode + ".broken-path-is-drained-and-retried", scene -> {
                broken(new Handoff(scene, mode));
                scene.flush(mode);
            }));
            cases.add(new Case(mode + ".stalled-drain-is-forced", scene -> forced(scene, mode)));
            cases.add(new Case(mode + ".endless-drain-is-quarantined-until-proof", scene -> quarantine(scene, mode)));
            cases.add(new Case(mode + ".source-holds-until-its-reader-settles", scene -> sourceWaits(scene, mode)));
            cases.add(new Case(mode + ".reader-that-wakes-late-gets-no-success", scene -> lateReader(scene, mode)));
        }
        return cases;
    }

    private static void needPuller(Scene scene, Mode mode, String because) {
        scene.flush(mode);
        if (!scene.destination().valve.pulls()) {
            throw new Case.NotApplicable(because);
        }
    }

    static void broken(Handoff handoff) {
        handoff.startAndHold();
        handoff.to.party.valve.snap();
        handoff.succeed();
    }

    private static void forced(Scene scene, Mode mode) {
        needPuller(scene, mode, "a pipe has nothing to drain: it touches memory only during a call");
        Handoff handoff = new Handoff(scene, mode);
        handoff.startAndHold();
        scene.destination().valve.ignoreCancel();
        handoff.operation(Role.DESTINATION).cancel();
        handoff.end(Role.DESTINATION, Reason.CANCELLED);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        scene.flush(mode);
    }

    private static void quarantine(Scene scene, Mode mode) {
        // A pipe's thread will be stuck, and must not be the one that keeps the time.
        scene.options.put("io-threads", "2");
        // The source keeps its own long drain deadline: only the destination lacks proof.
        scene.source();
        scene.drainTimeout = scene.subject.scaled(Duration.ofMillis(200));
        Party destination = scene.destination();
        Handoff handoff = new Handoff(scene, mode);
        handoff.startAndHold();
        destination.valve.ignoreForce();
        scene.eventually("a read is stuck", destination.valve::stuck);
        Operation stuck = handoff.operation(Role.DESTINATION);
        Engine.Watch watch = handoff.watch(Role.DESTINATION);
        Engine.Waiter waiter = destination.engine.await(stuck, false);
        stuck.cancel();
        scene.expect("the verdict", scene.await("the verdict", watch::verdict), Reason.CANCELLED);
        scene.eventually("the read is quarantined", () -> watch.quarantined().isPresent() || handoff.to.back());
        if (handoff.to.back()) {
            // Show the harm, if there is any yet.
            scene.flush(mode);
            handoff.to.checkMarker();
        }
        handoff.to.checkHeld("a read that may still write has no proof");
        Violation.EARLY_RELEASE.unless(stuck.poll().isEmpty(), "it settled with no proof");
        Violation.WRONG_OUTCOME.unless(!destination.bridge.healthy(), "a bridge with a quarantine says it is healthy");
        scene.eventually("the containment hook is called", () -> destination.node.containments() > 0);
        scene.eventually("await gives up", waiter::done);
        scene.refused("await of a quarantined read", QuarantinedException.class, waiter::outcome);
        scene.refused(
                "a claim of a quarantined block",
                ConflictException.class,
                () -> handoff.to.pool.claim(handoff.to.ids[0]));
        scene.wake();
        handoff.end(Role.DESTINATION, Reason.CANCELLED);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        scene.eventually("the bridge is healthy again", destination.bridge::healthy);
        scene.flush(mode);
        // With so short a drain deadline, closing could time out on a slow machine. Retiring waits for its proof.
        for (Blocks blocks : destination.blocks) {
            blocks.checkMarker();
            destination.succeed("retire", blocks.pool.retire());
        }
        destination.close();
    }

    private static void sourceWaits(Scene scene, Mode mode) {
        scene.grace = Duration.ofHours(1);
        needPuller(scene, mode, "a pipe's source copies the bytes out itself, and has no reader to wait for");
        Handoff handoff = new Handoff(scene, mode);
        handoff.startAndHold();
        scene.destination().worker.freeze();
        handoff.operation(Role.SOURCE).cancel();
        scene.expect("the verdict", scene.await("the verdict", handoff.watch(Role.SOURCE)::verdict), Reason.CANCELLED);
        // Once a later deadline has passed, so has any wait that is far shorter than the grace.
        Party source = scene.source();
        Grant clock = source.bridge.grantRead(
                source.within(Duration.ofMillis(20)), source.take(1).view());
        source.expect("unused grant", clock, Reason.TIMED_OUT);
        Violation.EARLY_RELEASE.unless(
                handoff.operation(Role.SOURCE).poll().isEmpty(), "the source settled within its grace, under a reader");
        handoff.from.checkHeld("its reader has not settled, and the grace has not passed");
        scene.destination().worker.thaw();
        handoff.end(Role.DESTINATION, Reason.PEER_CANCELLED);
        handoff.end(Role.SOURCE, Reason.CANCELLED);
    }

    /** The source's blocks go to another prompt while the reader cannot hear of it, and then the read goes on. */
    private static void lateReader(Scene scene, Mode mode) {
        scene.options.put(
                "force-after-millis", Long.toString(Duration.ofHours(1).toMillis()));
        Handoff handoff = new Handoff(scene, mode);
        handoff.startAndHold();
        scene.destination().valve.ignoreCancel();
        scene.destination().worker.freeze();
        handoff.operation(Role.SOURCE).cancel();
        handoff.end(Role.SOURCE, Reason.CANCELLED);
        scene.wake();
        // A success is true only of bytes that had left the source before its blocks were reused, and is checked.
        handoff.end(Role.DESTINATION, Reason.PEER_CANCELLED, Reason.NONE);
        scene.flush(mode);
    }
}
