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
                for (Fault fault : Fault.values()) {
                    cases.add(new Case(frozen + "peer-" + fault.verb, scene -> {
                        freeze(() -> new Handoff(scene, mode), role, fault);
                        scene.flush(mode);
                    }));
                }
                cases.add(new Case(frozen + "and-goes-on", scene -> pause(new Handoff(scene, mode), role)));
            }
            cases.add(new Case(mode + ".old-ticket-fails-after-a-restart", scene -> oldTicket(scene, mode)));
        }
        for (Mode mode : Mode.values()) {
            for (Role role : Role.values()) {
                cases.add(new Case(mode + "." + role + "-is-killed.and-restarts", scene -> restart(scene, mode, role)));
            }
        }
        cases.add(new Case("process.keeps-its-signals-and-exits-cleanly", PeerCases::cleanExit));
        return cases;
    }

    /** Freezes one side in mid-copy. The other gets its blocks back alone, and then the frozen one wakes. */
    static Handoff freeze(Supplier<Handoff> handoffs, Role frozen, Fault fault) {
        Role victim = frozen.other();
        Handoff handoff = fault.prepare(victim, handoffs, Handoff::holdMidCopy);
        handoff.party(frozen).worker.freeze();
        if (victim == Role.DESTINATION) {
            // From here on it is the real path that waits for the frozen source, with real reads posted.
            handoff.to.party.valve.open();
        }
        fault.strike(handoff, victim);
        // A pipe may hold the whole rest of the copy, with the source's word behind it.
        handoff.end(victim, fault.own(), victim == Role.DESTINATION ? Reason.NONE : fault.own());
        handoff.scene.wake();
        handoff.end(frozen, fault.peers(), Reason.NONE);
        return handoff;
    }

    static void pause(Handoff handoff, Role frozen) {
        handoff.startAndHold();
        handoff.party(frozen).worker.freeze();
        if (frozen == Role.SOURCE) {
            handoff.to.party.valve.open();
        }
        handoff.scene.wake();
        handoff.succeed();
    }

    /** The new owner has the old one's port, and a live grant of the same shape, which is its first as well. */
    private static void oldTicket(Scene scene, Mode mode) {
        Party owner = scene.party(mode.owner);
        Handoff old = new Handoff(scene, mode, 8).keep(mode.owner);
        old.grant();
        int port = owner.port();
        owner.close();
        scene.restart(mode.owner, port);
        staleAgainstALiveGrant(old);
    }

    private static void staleAgainstALiveGrant(Handoff old) {
        Handoff fresh = new Handoff(old.scene, old.mode, 8);
        fresh.grant();
        old.use();
        old.end(old.mode.holder(), Reason.STALE_TICKET);
        fresh.use();
        fresh.succeed();
    }

    /** Kills one side in mid-copy. The other has no deadline, and gets its blocks back all the same. */
    static void kill(Handoff handoff, Role killed) {
        handoff.startAndHold();
        handoff.party(killed).worker.kill();
        if (killed == Role.SOURCE) {
            handoff.to.party.valve.open();
        } else {
            handoff.from.party.readerKilled();
        }
        handoff.end(killed.other(), Reason.PEER_LOST, killed == Role.SOURCE ? Reason.NONE : Reason.PEER_LOST);
    }

    private static void restart(Scene scene, Mode mode, Role killed) {
        if (killed == Role.DESTINATION) {
            scene.flush(mode);
            if (!scene.source().valve.stopsReaders()) {
                // This source's close waits so long for a proof that it may never get.
                scene.source().finish();
                scene.drainTimeout = scene.subject.scaled(Duration.ofSeconds(3));
                scene.restart(Role.SOURCE, 0);
                scene.drainTimeout = Scene.NEVER;
            }
        }
        int port = scene.party(killed).port();
        Handoff old = new Handoff(scene, mode, 8);
        if (killed == mode.owner) {
            old.grant();
        }
        kill(new Handoff(scene, mode), killed);
        scene.restart(killed, port);
        if (killed == mode.owner) {
            staleAgainstALiveGrant(old);
        }
        scene.flush(mode);
    }

    private static void cleanExit(Scene scene) {
        scene.flush(Mode.READ);
        List<Worker> workers = List.of(scene.source().worker, scene.destination().worker);
        for (Worker worker : workers) {
            Violation.WRONG_OUTCOME.unless(worker.engine.survivesNullPointer(), "null was dereferenced unnoticed");
        }
        scene.finish();
        for (Worker worker : workers) {
            int status = worker.exit();
            Violation.WRONG_OUTCOME.unless(status == 0, "a worker exited with " + status + ": " + worker.link.log());
        }
    }
}
