package io.kvbridge.conformance;

import io.kvbridge.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** A peer that is frozen, killed or restarted. Cases that cost a process come last. */
final class PeerCases {
    private PeerCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        for (Mode mode : Mode.values()) {
            for (Role role : Role.values()) {
                String frozen = mode + "." + role + "-freezes.";
                for (Abort abort : Abort.values()) {
                    cases.add(new Case(frozen + "peer-" + abort.verb, run -> {
                        freeze(() -> new Handoff(run, mode), role, abort);
                        run.verifyPath(mode);
                    }));
                }
                cases.add(new Case(frozen + "and-goes-on", run -> pause(new Handoff(run, mode), role)));
            }
            cases.add(new Case(mode + ".old-ticket-fails-after-a-restart", run -> oldTicket(run, mode)));
        }
        for (Mode mode : Mode.values()) {
            for (Role role : Role.values()) {
                cases.add(new Case(mode + "." + role + "-is-killed.and-restarts", run -> restart(run, mode, role)));
            }
        }
        cases.add(new Case("process.keeps-its-signals-and-exits-cleanly", PeerCases::cleanExit));
        return cases;
    }

    /** Freezes one side in mid-copy. The other gets its blocks back alone, and then the frozen one wakes. */
    static Handoff freeze(Supplier<Handoff> handoffs, Role frozen, Abort abort) {
        Role aborting = frozen.other();
        Handoff handoff = abort.prepare(aborting, handoffs, Handoff::holdMidCopy);
        handoff.endpoint(frozen).worker.freeze();
        if (aborting == Role.DESTINATION) {
            // From here on it is the real path that waits for the frozen source, with real reads posted.
            handoff.to.endpoint.valve.open();
        }
        abort.inject(handoff, aborting);
        // A pipe may hold the whole rest of the copy, and the source's confirm.
        handoff.end(aborting, abort.ownReason(), aborting == Role.DESTINATION ? Reason.NONE : abort.ownReason());
        handoff.run.resumeAll();
        handoff.end(frozen, abort.peerReason(), Reason.NONE);
        return handoff;
    }

    static void pause(Handoff handoff, Role frozen) {
        handoff.startAndHold();
        handoff.endpoint(frozen).worker.freeze();
        if (frozen == Role.SOURCE) {
            handoff.to.endpoint.valve.open();
        }
        handoff.run.resumeAll();
        handoff.succeed();
    }

    /**
     * The new owner gets the old one's port and makes the same first grant, so only the incarnation tells them apart.
     */
    private static void oldTicket(CaseRun run, Mode mode) {
        Endpoint owner = run.endpoint(mode.owner);
        Handoff old = new Handoff(run, mode, 8).leaveLeaseOpen(mode.owner);
        old.grant();
        int port = owner.port();
        owner.close();
        run.restart(mode.owner, port);
        checkOldTicketIsStale(old);
    }

    private static void checkOldTicketIsStale(Handoff old) {
        Handoff fresh = new Handoff(old.run, old.mode, 8);
        fresh.grant();
        old.use();
        old.end(old.mode.holder(), Reason.STALE_TICKET);
        fresh.use();
        fresh.succeed();
    }

    /** Kills one side in mid-copy. The other has no deadline, and gets its blocks back all the same. */
    static void kill(Handoff handoff, Role killed) {
        handoff.startAndHold();
        handoff.endpoint(killed).worker.kill();
        if (killed == Role.SOURCE) {
            handoff.to.endpoint.valve.open();
        } else {
            handoff.from.endpoint.readerKilled();
        }
        handoff.end(killed.other(), Reason.PEER_LOST, killed == Role.SOURCE ? Reason.NONE : Reason.PEER_LOST);
    }

    private static void restart(CaseRun run, Mode mode, Role killed) {
        if (killed == Role.DESTINATION) {
            run.verifyPath(mode);
            if (!run.source().valve.stopsReaders()) {
                // The source's close waits out the drain deadline if it gets no proof, so give it a short one.
                run.source().finish();
                run.drainTimeout = run.subject.scaled(Duration.ofSeconds(3));
                run.restart(Role.SOURCE, 0);
                run.drainTimeout = CaseRun.NEVER;
            }
        }
        int port = run.endpoint(killed).port();
        Handoff old = new Handoff(run, mode, 8);
        if (killed == mode.owner) {
            old.grant();
        }
        kill(new Handoff(run, mode), killed);
        run.restart(killed, port);
        if (killed == mode.owner) {
            checkOldTicketIsStale(old);
        }
        run.verifyPath(mode);
    }

    private static void cleanExit(CaseRun run) {
        run.verifyPath(Mode.READ);
        List<Worker> both = List.of(run.source().worker, run.destination().worker);
        for (Worker worker : both) {
            Violation.WRONG_OUTCOME.unless(worker.api.survivesNullPointer(), "null was dereferenced unnoticed");
        }
        run.finish();
        for (Worker worker : both) {
            int status = worker.exit();
            Violation.WRONG_OUTCOME.unless(status == 0, "a worker exited with " + status + ": " + worker.channel.log());
        }
    }
}
