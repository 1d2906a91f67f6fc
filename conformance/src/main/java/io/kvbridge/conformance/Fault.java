package io.kvbridge.conformance;

import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.time.Duration;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A way in which one side ends its own operation. */
enum Fault {
    CANCEL("cancels"),
    TIMEOUT("times-out");

    final String verb;

    Fault(String verb) {
        this.verb = verb;
    }

    Reason own() {
        return this == CANCEL ? Reason.CANCELLED : Reason.TIMED_OUT;
    }

    Reason peers() {
        return this == CANCEL ? Reason.PEER_CANCELLED : Reason.PEER_TIMED_OUT;
    }

    /**
     * Brings a handoff into a state in which this fault can strike. A deadline cannot be held back, so one that passes
     * before the state is proven spoils that handoff, and the next gets twice as long.
     */
    Handoff prepare(Role victim, Supplier<Handoff> handoffs, Predicate<Handoff> reach) {
        for (Duration deadline = Duration.ofMillis(100); ; deadline = deadline.multipliedBy(2)) {
            Handoff handoff = handoffs.get();
            Subject subject = handoff.scene.subject;
            if (this == TIMEOUT) {
                handoff.deadline(victim, subject.scaled(deadline));
            }
            if (reach.test(handoff)) {
                return handoff;
            }
            handoff.scene.wake();
            if (this != TIMEOUT || deadline.toSeconds() > 30) {
                Outcome early = handoff.scene.await("a verdict", handoff.watch(Role.DESTINATION)::verdict);
                throw Violation.WRONG_OUTCOME.of("before the fault could strike, the destination had " + early);
            }
            handoff.abandon();
        }
    }

    /** Strikes with the valve or gate still shut: neither side needs bytes to move, and the peer needs no deadline. */
    void endBoth(Handoff handoff, Role victim) {
        strike(handoff, victim);
        handoff.end(victim, own());
        handoff.end(victim.other(), peers());
    }

    void strike(Handoff handoff, Role victim) {
        if (this == CANCEL) {
            handoff.operation(victim).cancel();
        }
    }
}
