package io.kvbridge.conformance;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.Engine;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Cancel and timeout, by either side, at every stage of a read and of a push. */
final class StageCases {
    private final Scene scene;
    private final Mode mode;
    private final Role victim;
    private final Fault fault;

    StageCases(Scene scene, Mode mode, Role victim, Fault fault) {
        this.scene = scene;
        this.mode = mode;
        this.victim = victim;
        this.fault = fault;
    }

    static List<Case> all() {
        Map<String, Consumer<StageCases>> stages = new LinkedHashMap<>();
        stages.put("before-admission", StageCases::beforeAdmission);
        stages.put("behind-a-gate", StageCases::behindAGate);
        stages.put("mid-copy", StageCases::midCopy);
        stages.put("before-the-confirm", StageCases::beforeTheConfirm);
        stages.put("after-the-confirm", StageCases::afterTheConfirm);
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (Role victim : Role.values()) {
                for (Fault fault : Fault.values()) {
                    stages.forEach((stage, steps) ->
                            cases.add(new Case(mode + "." + victim + "-" + fault.verb + "." + stage, scene -> {
                                steps.accept(new StageCases(scene, mode, victim, fault));
                                scene.flush(mode);
                            })));
                }
            }
            cases.add(new Case(mode + ".destination-cancels.at-full-speed", scene -> atFullSpeed(scene, mode)));
        }
        return cases;
    }

    /** Stages at which no byte moves need few blocks. */
    private Handoff small() {
        return new Handoff(scene, mode, 8);
    }

    private void beforeAdmission() {
        Handoff handoff = fault.prepare(victim, this::small, _ -> true);
        handoff.grant();
        if (victim == mode.owner) {
            fault.strike(handoff, victim);
            handoff.end(victim, fault.own());
            handoff.use();
            handoff.end(victim.other(), Reason.STALE_TICKET);
        } else {
            scene.party(mode.owner).worker.freeze();
            handoff.use();
            fault.strike(handoff, victim);
            handoff.end(victim, fault.own());
            // The owner may never hear of a transfer that ended before it was admitted.
            handoff.abandon();
        }
        Violation.WRONG_OUTCOME.unless(handoff.to.awaitBack().matchedAtRelease() == 0, "bytes moved with no admission");
    }

    private void behindAGate() {
        List<Engine.Latch> latches = new ArrayList<>();
        Handoff handoff = fault.prepare(victim, this::small, candidate -> {
            latches.add(candidate.gate(Role.SOURCE));
            candidate.start();
            return candidate.reaches(
                    "the gate", () -> candidate.to.arrivedFrom(candidate.from) >= candidate.to.ids.length);
        });
        fault.endBoth(handoff, victim);
        int arrived = handoff.to.awaitBack().matchedAtRelease();
        Violation.WRONG_OUTCOME.unless(arrived <= handoff.to.ids.length, "bytes behind a shut gate were taken");
        latches.forEach(Engine.Latch::open);
    }

    private void midCopy() {
        Handoff handoff = fault.prepare(victim, () -> new Handoff(scene, mode), Handoff::holdMidCopy);
        fault.endBoth(handoff, victim);
    }

    /** A puller has read every byte, and has yet to ask. A pipe has delivered all but the end of what was sent. */
    private void beforeTheConfirm() {
        Handoff handoff = fault.prepare(victim, this::small, candidate -> {
            candidate.to.party.valve.shutAfter(candidate.to.view().totalBytes());
            candidate.start();
            return candidate.reaches("its last byte", candidate.to.party.valve::holding);
        });
        fault.endBoth(handoff, victim);
    }

    private void afterTheConfirm() {
        List<Operation> copies = new ArrayList<>();
        Handoff handoff = fault.prepare(victim, this::small, candidate -> {
            candidate.grant();
            Operation copy = candidate.useWithoutFinishing();
            copies.add(copy);
            return scene.await("the copy settles", copy::poll).succeeded();
        });
        fault.strike(handoff, victim);
        Party holder = scene.party(mode.holder());
        if (mode == Mode.READ) {
            handoff.end(victim, fault.own());
            handoff.end(victim.other(), fault.peers());
        } else {
            // A write grant has succeeded once it is full, and its writer may still finish.
            handoff.end(Role.DESTINATION, Reason.NONE);
            if (victim == Role.SOURCE) {
                handoff.end(victim, fault.own());
            }
            handoff.abandon();
        }
        holder.succeed("confirmed copy", copies.getLast());
        handoff.to.checkAll(handoff.to.awaitBack().matchedAtRelease(), "after a confirmed copy");
    }

    /** With no valve in the way, the real path has reads or bytes in flight when it is told to stop. */
    private static void atFullSpeed(Scene scene, Mode mode) {
        int rounds = 4;
        int cutShort = 0;
        Handoff handoff = new Handoff(scene, mode);
        for (int round = 0; round < rounds; round++) {
            handoff = round == 0 ? handoff : new Handoff(mode, handoff.from.again(), handoff.to.again());
            cutShort += race(handoff) ? 1 : 0;
            scene.flush(mode);
        }
        scene.note(cutShort + " of " + rounds + " cancels beat the last byte");
    }

    /** Whether the cancel came while bytes were still to arrive. */
    static boolean race(Handoff handoff) {
        Party destination = handoff.to.party;
        handoff.startAndHold();
        destination.engine.cancelOnArrival(
                handoff.operation(Role.DESTINATION),
                destination.valve,
                handoff.to.pool,
                handoff.to.ids,
                handoff.from.seed);
        handoff.end(Role.DESTINATION, Reason.CANCELLED, Reason.NONE);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED, Reason.NONE);
        return handoff.to.awaitBack().matchedAtRelease() < handoff.to.slices();
    }
}
