package io.kvbridge.conformance;

import io.kvbridge.Pool;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Many small transfers on one pair of bridges, during which nothing may grow. */
final class GrowthCheck {
    private static final int BATCH = 100;
    private static final int CANCEL_EVERY = 20;
    // Tables reach their full size late, and a collection leaves a little behind. One object of 16 bytes that is kept
    // for each of 100,000 transfers is more than this.
    private static final Map<String, Long> SLACK = Map.of("heap bytes", 1L << 20, "native bytes", 256L << 10);

    private GrowthCheck() {}

    static void run(CaseRun run, int transfers) {
        Map<Role, Pool> pools = Map.of(
                Role.SOURCE, run.source().handle.allocate(2, 4096, BATCH),
                Role.DESTINATION, run.destination().handle.allocate(2, 4096, BATCH));
        runBatches(run, pools, Math.max(2 * BATCH, transfers / 10));
        Map<Role, Map<String, Long>> before = Map.of(
                Role.SOURCE, run.source().worker.resourceCounts(true),
                Role.DESTINATION, run.destination().worker.resourceCounts(true));
        run.note(runBatches(run, pools, transfers) + " of " + transfers
                + " transfers succeeded, and the rest were cancelled");
        for (Role role : Role.values()) {
            Map<String, Long> after = run.endpoint(role).worker.resourceCounts(true);
            Objects.requireNonNull(before.get(role)).forEach((name, was) -> {
                long is = after.getOrDefault(name, 0L);
                String change = role + " " + name + " " + was + " to " + is;
                run.note(change);
                Violation.LEAK.unless(is <= was + SLACK.getOrDefault(name, 0L), change);
            });
        }
    }

    private static int runBatches(CaseRun run, Map<Role, Pool> pools, int transfers) {
        int succeeded = 0;
        for (int batch = 0; batch * BATCH < transfers; batch++) {
            Mode mode = batch % 2 == 0 ? Mode.READ : Mode.PUSH;
            Endpoint owner = run.endpoint(mode.owner);
            Endpoint holder = run.endpoint(mode.holder());
            Pool granted = Objects.requireNonNull(pools.get(mode.owner));
            Pool used = Objects.requireNonNull(pools.get(mode.holder()));
            List<String> tickets = owner.api.grantEach(owner.handle, granted, mode == Mode.PUSH);
            int good = holder.api.useEach(holder.handle, used, tickets, CANCEL_EVERY);
            Violation.WRONG_OUTCOME.unless(
                    good >= BATCH - BATCH / CANCEL_EVERY, "only " + good + " of a batch succeeded");
            succeeded += good;
            // The owner may never hear of a transfer that was cancelled before it was admitted.
            owner.api.cancelGrants();
            run.eventually("the batch's blocks come back", () -> granted.heldBlocks() + used.heldBlocks() == 0);
        }
        return succeeded;
    }
}
