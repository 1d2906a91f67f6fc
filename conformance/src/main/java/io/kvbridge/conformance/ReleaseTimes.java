package io.kvbridge.conformance;

import io.kvbridge.Reason;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;

/** A benchmark: from a side's verdict in mid-copy to its lease's release, while its peer is frozen. */
final class ReleaseTimes {
    private static final Duration GRACE = Duration.ofMillis(200);

    private ReleaseTimes() {}

    static void run(CaseRun run, int rounds) {
        run.grace = GRACE;
        for (Mode mode : Mode.values()) {
            for (Role role : Role.values()) {
                double[] millis = new double[rounds];
                Handoff handoff = new Handoff(run, mode);
                for (int round = 0; round < rounds; round++) {
                    Handoff next = round == 0 ? handoff : new Handoff(mode, handoff.from.renew(), handoff.to.renew());
                    millis[round] = measure(next, role);
                    handoff = next;
                }
                Arrays.sort(millis);
                run.note(String.format(
                        Locale.ROOT,
                        "%s %s: median %.1f ms, most %.1f ms",
                        mode,
                        role,
                        millis[rounds / 2],
                        millis[rounds - 1]));
            }
        }
        run.note(rounds + " rounds each, with a grace of " + GRACE.toMillis() + " ms");
    }

    private static double measure(Handoff handoff, Role role) {
        handoff.startAndHold();
        handoff.endpoint(role.other()).worker.freeze();
        long cancelledNanos =
                handoff.endpoint(role).api.openAndCancel(handoff.endpoint(role).valve, handoff.operation(role));
        handoff.end(role, Reason.CANCELLED, Reason.NONE);
        double millis = (handoff.blocks(role).awaitReleased().releasedNanos() - cancelledNanos) / 1e6;
        handoff.abandon();
        return millis;
    }
}
