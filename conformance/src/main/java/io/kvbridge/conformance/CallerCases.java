package io.kvbridge.conformance;

import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.WorkerApi;
import java.util.ArrayList;
import java.util.List;

/** Callers that are interrupted or on virtual threads, and callbacks that throw or block. */
final class CallerCases {
    private CallerCases() {}

    static List<Case> all() {
        return List.of(
                new Case("read.interrupted-await-cancels-and-still-waits", run -> interruptedAwait(run, false)),
                new Case("read.interrupted-virtual-thread-cancels-and-still-waits", run -> interruptedAwait(run, true)),
                new Case("read.virtual-threads-may-make-every-call", run -> calledFrom(run, true, false)),
                new Case("read.interrupted-threads-may-make-every-call", run -> calledFrom(run, false, true)),
                new Case("read.callbacks-that-throw-or-block-hold-nothing-up", CallerCases::misbehavingCallbacks));
    }

    private static void interruptedAwait(CaseRun run, boolean virtual) {
        Handoff bystander = new Handoff(run, Mode.READ, 8);
        WorkerApi.Latch latch = bystander.gate(Role.SOURCE);
        bystander.start();
        run.eventually("the bystander is admitted", () -> bystander.to.arrivedFrom(bystander.from) >= 8);
        Handoff handoff = new Handoff(run, Mode.READ);
        handoff.startAndHold();
        WorkerApi.Waiter waiter = run.destination().api.await(handoff.operation(Role.DESTINATION), virtual);
        WorkerApi.Waiter other = run.destination().api.await(bystander.operation(Role.DESTINATION), virtual);
        waiter.interrupt();
        run.eventually("the interrupted await returns", waiter::done);
        Violation.EARLY_RELEASE.unless(
                handoff.operation(Role.DESTINATION).poll().isPresent(), "await returned before its read had settled");
        run.expect("the interrupted await", waiter.outcome(), Reason.CANCELLED);
        Violation.WRONG_OUTCOME.unless(waiter.stayedInterrupted(), "await swallowed the interrupt");
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED);
        // An interrupt that closed the connection would take this one with it.
        run.resumeAll();
        latch.open();
        run.eventually("the other await returns", other::done);
        run.expect("the other await", other.outcome(), Reason.NONE);
        bystander.succeed();
    }

    private static void calledFrom(CaseRun run, boolean virtual, boolean interrupted) {
        List<WorkerApi> apis = List.of(run.source().api, run.destination().api);
        apis.forEach(api -> api.callFrom(virtual, interrupted));
        for (Mode mode : Mode.values()) {
            Handoff handoff = new Handoff(run, mode, 8);
            handoff.startAndHold();
            handoff.operation(Role.DESTINATION).cancel();
            handoff.end(Role.DESTINATION, Reason.CANCELLED);
            run.verifyPath(mode);
        }
        run.checkMarkers();
        run.destination().finish();
        run.source().finish();
        apis.forEach(api -> api.callFrom(false, false));
    }

    private static void misbehavingCallbacks(CaseRun run) {
        Handoff handoff = new Handoff(run, Mode.READ, 8);
        handoff.startAndHold();
        List<WorkerApi.Latch> latches = new ArrayList<>();
        for (Role role : Role.values()) {
            latches.add(run.endpoint(role).api.latch());
            run.endpoint(role).api.addMisbehavingCallbacks(handoff.operation(role), latches.getLast());
        }
        run.resumeAll();
        for (Role role : Role.values()) {
            run.endpoint(role).succeed("handoff", handoff.operation(role));
            handoff.blocks(role).awaitReleased();
        }
        run.verifyPath(Mode.READ);
        run.verifyPath(Mode.PUSH);
        latches.forEach(WorkerApi.Latch::open);
        handoff.succeed();
    }
}
