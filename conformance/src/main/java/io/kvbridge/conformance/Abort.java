package io.kvbridge.conformance;

import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.time.Duration;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** How one side aborts its own operation: by a cancel, or by letting its deadline pass. */
enum Abort {
    CANCEL("cancels"),
    TIMEOUT("times-out");

    final String verb;

    Abort(String verb) {
        this.verb = verb;
    }

    Reason ownReason() {
        return this == CANCEL ? Reason.CANCELLED : Reason.TIMED_OUT;
    }

    Reason peerReason() {
        return this == CANCEL ? Reason.PEER_CANCELLED : Reason.PEER_TIMED_OUT;
    }

    /**
     * Brings a handoff into the state in which it is to be aborted. If its deadline passes before it gets there, the
     * handoff is abandoned, and another is tried with twice the time.
     */
    Handoff prepare(Role aborting, Supplier<Handoff> handoffs, Predicate<Handoff> reach) {
        for (Duration deadline = Duration.ofMillis(100); ; deadline = deadline.multipliedBy(2)) {
            Handoff handoff = handoffs.get();
            Subject subject = handoff.run.subject;
            if (this == TIMEOUT) {
                handoff.deadline(aborting, subject.scaled(deadline));
            }
            if (reach.test(handoff)) {
                return handoff;
            }
            handoff.run.resumeAll();
            if (this != TIMEOUT || deadline.toSeconds() > 30) {
                Outcome early = handoff.run.await("a verdict", handoff.watch(Role.DESTINATION)::verdict);
                throw Violation.WRONG_OUTCOME.of("before the handoff could be aborted, the destination had " + early);
            }
            handoff.abandon();
            // Otherwise its bytes that are still in the pipes could use up what the valve allows the next handoff.
            handoff.run.verifyPath(handoff.mode);
        }
    }

    /**
     * Aborts with the valve or gate still shut. Both sides must settle although no byte moves and the peer has no
     * deadline.
     */
    void endBoth(Handoff handoff, Role aborting) {
        inject(handoff, aborting);
        handoff.end(aborting, ownReason());
        handoff.end(aborting.other(), peerReason());
    }

    void inject(Handoff handoff, Role aborting) {
        if (this == CANCEL) {
            handoff.operation(aborting).cancel();
        }
    }
}
