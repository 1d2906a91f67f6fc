package io.kvbridge.conformance;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.conformance.worker.WorkerApi;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Cancel and timeout, by either side, at every stage of a read and of a push. */
final class StageCases {
    private final CaseRun run;
    private final Mode mode;
    private final Role aborting;
    private final Abort abort;

    StageCases(CaseRun run, Mode mode, Role aborting, Abort abort) {
        this.run = run;
        this.mode = mode;
        this.aborting = aborting;
        this.abort = abort;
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
            for (Role aborting : Role.values()) {
                for (Abort abort : Abort.values()) {
                    stages.forEach((stage, steps) ->
                            cases.add(new Case(mode + "." + aborting + "-" + abort.verb + "." + stage, run -> {
                                steps.accept(new StageCases(run, mode, aborting, abort));
                                run.verifyPath(mode);
                            })));
                }
            }
            cases.add(new Case(mode + ".destination-cancels.at-full-speed", run -> atFullSpeed(run, mode)));
        }
        return cases;
    }

    /** Stages at which no byte moves need few blocks. */
    private Handoff small() {
        return new Handoff(run, mode, 8);
    }

    private void beforeAdmission() {
        Handoff handoff = abort.prepare(aborting, this::small, _ -> true);
        handoff.grant();
        if (aborting == mode.owner) {
            abort.inject(handoff, aborting);
            handoff.end(aborting, abort.ownReason());
            handoff.use();
            handoff.end(aborting.other(), Reason.STALE_TICKET);
        } else {
            run.endpoint(mode.owner).worker.freeze();
            handoff.use();
            abort.inject(handoff, aborting);
            handoff.end(aborting, abort.ownReason());
            // The owner may never hear of a transfer that ended before it was admitted.
            handoff.abandon();
        }
        Violation.WRONG_OUTCOME.unless(
                handoff.to.awaitReleased().matchedAtRelease() == 0, "bytes moved with no admission");
    }

    private void behindAGate() {
        List<WorkerApi.Latch> latches = new ArrayList<>();
        Handoff handoff = abort.prepare(aborting, this::small, candidate -> {
            latches.add(candidate.gate(Role.SOURCE));
            candidate.start();
            return candidate.reaches(
                    "the gate", () -> candidate.to.arrivedFrom(candidate.from) >= candidate.to.ids.length);
        });
        abort.endBoth(handoff, aborting);
        int arrived = handoff.to.awaitReleased().matchedAtRelease();
        Violation.WRONG_OUTCOME.unless(arrived <= handoff.to.ids.length, "bytes behind a shut gate were taken");
        latches.forEach(WorkerApi.Latch::open);
    }

    private void midCopy() {
        Handoff handoff = abort.prepare(aborting, () -> new Handoff(run, mode), Handoff::holdMidCopy);
        abort.endBoth(handoff, aborting);
    }

    /** Every byte has arrived, but a puller has not yet asked for the confirm, and a pipe has not yet delivered it. */
    private void beforeTheConfirm() {
        Handoff handoff = abort.prepare(aborting, this::small, candidate -> {
            candidate.to.endpoint.valve.shutAfter(candidate.to.view().totalBytes());
            candidate.start();
            return candidate.reaches("its last byte", candidate.to.endpoint.valve::holding);
        });
        abort.endBoth(handoff, aborting);
    }

    private void afterTheConfirm() {
        List<Operation> copies = new ArrayList<>();
        Handoff handoff = abort.prepare(aborting, this::small, candidate -> {
            candidate.grant();
            Operation copy = candidate.useWithoutFinishing();
            copies.add(copy);
            return run.await("the copy settles", copy::poll).succeeded();
        });
        abort.inject(handoff, aborting);
        Endpoint holder = run.endpoint(mode.holder());
        if (mode == Mode.READ) {
            handoff.end(aborting, abort.ownReason());
            handoff.end(aborting.other(), abort.peerReason());
        } else {
            // A write grant has succeeded once it is full, and its writer may still finish.
            handoff.end(Role.DESTINATION, Reason.NONE);
            if (aborting == Role.SOURCE) {
                handoff.end(aborting, abort.ownReason());
            }
            handoff.abandon();
        }
        holder.succeed("confirmed copy", copies.getLast());
        handoff.to.checkAll(handoff.to.awaitReleased().matchedAtRelease(), "after a confirmed copy");
    }

    /** With no valve in the way, the real path has reads or bytes in flight when it is told to stop. */
    private static void atFullSpeed(CaseRun run, Mode mode) {
        int rounds = 4;
        int cutShort = 0;
        Handoff handoff = new Handoff(run, mode);
        for (int round = 0; round < rounds; round++) {
            handoff = round == 0 ? handoff : new Handoff(mode, handoff.from.renew(), handoff.to.renew());
            cutShort += race(handoff) ? 1 : 0;
            run.verifyPath(mode);
        }
        run.note(cutShort + " of " + rounds + " cancels beat the last byte");
    }

    /** Whether the cancel came while bytes were still to arrive. */
    static boolean race(Handoff handoff) {
        Endpoint destination = handoff.to.endpoint;
        handoff.startAndHold();
        destination.api.cancelOnArrival(
                handoff.operation(Role.DESTINATION),
                destination.valve,
                handoff.to.pool,
                handoff.to.ids,
                handoff.from.seed);
        handoff.end(Role.DESTINATION, Reason.CANCELLED, Reason.NONE);
        handoff.end(Role.SOURCE, Reason.PEER_CANCELLED, Reason.NONE);
        return handoff.to.awaitReleased().matchedAtRelease() < handoff.to.slices();
    }
}
