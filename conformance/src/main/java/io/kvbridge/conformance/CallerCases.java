package io.kvbridge.conformance;

import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.Engine;
import java.util.ArrayList;
import java.util.List;

/** Callers that are interrupted, virtual or rude. */
final class CallerCases {
    private CallerCases() {}

    static List<Case> all() {
        return List.of(
                new Case("read.interrupted-await-cancels-and-still-waits", scene -> interruptedAwait(scene, false)),
                new Case(
                        "read.interrupted-virtual-thread-cancels-and-still-waits",
                        scene -> interruptedAwait(scene, true)),
                new Case("read.virtual-threads-may-make-every-call", scene -> calledFrom(scene, true, false)),
                new Case("read.interrupted-threads-may-make-every-call", scene -> calledFrom(scene, false, true)),
                new Case("read.callbacks-that-throw-or-block-hold-nothing-up", CallerCases::rudeCallbacks));
    }

    private static void interruptedAwait(Scene scene, boolean virtual) {
        Handoff bystander = new Handoff(scene, Mode.READ, 8);
        Engine.Latch latch = bystander.gate(Role.SOURCE);
        bystander.start();
        scene.eventually("the bystander is admitted", () -> bystander.to.arrivedFrom(bystander.from) >= 8);
        Handoff handoff = new Handoff(scene, Mode.READ);
        handoff.startAndHold();
        Engine.Waiter waiter = scene.destination().engine.await(handoff.operation(Role.DESTINATION), virtual);
        Engine.Waiter patient = scene.destination().engine.await(bystander.operation(Role.DESTINATION), virtual);
        waiter.interrupt();
        scene.eventually("the interrupted await returns", waiter::done);
        Violation.EARLY_RELEASE.unless(
                handoff.operation(Role.DESTINATION).poll().isPresent(), "await returned before its read had settled");
        scene.expect("the interrupted await", waiter.outcome(), Reason.CANCELLED);
        Violation.WRONG_OUTCOME.unless(waiter.stayedInterrupted(), "await swallowed the interrupt");
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        // An interrupt that closed the connection would take this one with it.
        scene.wake();
        latch.open();
        scene.eventually("the other await returns", patient::done);
        scene.expect("the other await", patient.outcome(), Reason.NONE);
        bystander.succeed();
    }

    private static void calledFrom(Scene scene, boolean virtual, boolean interrupted) {
        List<Engine> engines = List.of(scene.source().engine, scene.destination().engine);
        engines.forEach(engine -> engine.callFrom(virtual, interrupted));
        for (Mode mode : Mode.values()) {
            Handoff handoff = new Handoff(scene, mode, 8);
            handoff.startAndHold();
            handoff.operation(Role.DESTINATION).cancel();
            handoff.end(Role.DESTINATION, Reason.CANCELLED);
            scene.flush(mode);
        }
        scene.checkMarkers();
        scene.destination().finish();
        scene.source().finish();
        engines.forEach(engine -> engine.callFrom(false, false));
    }

    private static void rudeCallbacks(Scene scene) {
        Handoff handoff = new Handoff(scene, Mode.READ, 8);
        handoff.startAndHold();
        List<Engine.Latch> latches = new ArrayList<>();
        for (Role role : Role.values()) {
            latches.add(scene.party(role).engine.latch());
            scene.party(role).engine.addRudeCallbacks(handoff.operation(role), latches.getLast());
        }
        scene.wake();
        for (Role role : Role.values()) {
            scene.party(role).succeed("handoff", handoff.operation(role));
            handoff.blocks(role).awaitBack();
        }
        scene.flush(Mode.READ);
        scene.flush(Mode.PUSH);
        latches.forEach(Engine.Latch::open);
        handoff.succeed();
    }
}
