package io.kvbridge.sim;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;

/** One operation, and what it has been heard to say. */
final class Watched {
    /** Far more than the steps between a cause and its effect take. */
    private static final long SLACK_NANOS = 2 * World.MILLIS;

    final Node node;
    final Operation operation;
    final List<Use> uses;
    Consumer<Outcome> whenSettled = _ -> {};
    /** Whether it needs the proof that readers have stopped, which some pullers never give. */
    boolean mayWaitForReaders;

    Outcome verdict;
    Outcome outcome;
    boolean quarantined;

    private final World world;
    private final long deadlineNanos;
    private long verdictNanos;

    Watched(Node node, Operation operation, List<Use> uses, long timeoutNanos) {
        this.node = node;
        this.operation = operation;
        this.uses = uses;
        world = node.world;
        deadlineNanos = world.now() + timeoutNanos;
        mayWaitForReaders = world.conditions.quarantinesUnstoppedReaders;
        operation.verdict().thenAccept(this::onVerdict);
        operation.quarantined().thenAccept(this::onQuarantine);
    }

    private void onVerdict(Outcome decided) {
        world.referee.check();
        verdict = decided;
        verdictNanos = world.now();
        world.say(this, decided);
        world.require(node.excused || verdictNanos <= deadlineNanos + SLACK_NANOS, "late verdict: past the deadline");
        world.require(outcome == null || outcome.equals(verdict), "the verdict changed");
    }

    private void onQuarantine(Outcome decided) {
        quarantined = true;
        world.reach(Reached.QUARANTINE);
        world.require(decided.equals(verdict) || (verdict == null && node.lags), "the verdict changed");
        world.require(node.containmentCalls > 0 || node.lags, "silent quarantine: the containment hook has not heard");
        world.require(mayBeLate(), "needless quarantine: it should have stopped without its peer's help");
    }

    private boolean mayBeLate() {
        return node.excused || (mayWaitForReaders && world.conditions.readersCanOutliveLinks());
    }

    /** Returns whether it has settled, and ends its accesses if so. */
    boolean poll() {
        outcome = operation.poll().orElse(null);
        if (outcome == null) {
            return false;
        }
        world.say(this, "has settled");
        if (verdict != null) {
            world.require(outcome.equals(verdict), "the verdict changed");
            long patience = Math.max(world.conditions.graceNanos, Conditions.FORCE_AFTER_NANOS) + SLACK_NANOS;
            world.require(
                    mayBeLate() || world.now() - verdictNanos <= patience,
                    "late settlement: it should have stopped without its peer's help");
        }
        if (quarantined) {
            world.reach(Reached.LATE_PROOF);
        }
        for (Use use : uses) {
            world.require(!use.gpuWorkPending, "early release: a GPU is still working on the blocks");
            if (!outcome.succeeded() && use.writes && isHalfWritten(use)) {
                world.reach(Reached.DESTINATION_FAILED_HALF_WRITTEN);
            }
            use.end();
        }
        note(outcome);
        whenSettled.accept(outcome);
        return true;
    }

    private boolean isHalfWritten(Use use) {
        BitSet written = (BitSet) use.bytes.clone();
        written.and(world.ram.changed);
        return !use.ended && !written.isEmpty() && written.cardinality() < use.offsets.length * 9 / 10;
    }

    private void note(Outcome ending) {
        String path = ending.succeeded() ? ending.path() : "";
        reachIf(path.contains("pipe"), Reached.SUCCESS_ON_PIPE);
        reachIf(path.contains("puller"), Reached.SUCCESS_ON_PULLER);
        reachIf(path.contains("+staged"), Reached.SUCCESS_STAGED);
        reachIf(path.contains("+packed"), Reached.SUCCESS_PACKED);
        reachIf(ending.succeeded() && uses.stream().anyMatch(use -> use.gated), Reached.SUCCESS_BEHIND_GATE);
        Reason reason = ending.reason();
        reachIf(reason == Reason.CONFLICT, Reached.WRITERS_COLLIDED);
        reachIf(reason == Reason.GATE_FAILED, Reached.GATE_FAILED);
        reachIf(reason == Reason.TIMED_OUT, Reached.TIMED_OUT);
        reachIf(reason == Reason.PEER_LOST, Reached.PEER_LOST);
        reachIf(reason == Reason.STALE_TICKET, Reached.STALE_TICKET);
        reachIf(reason == Reason.PATH_FAILED, Reached.RETRIES_USED_UP);
        reachIf(reason == Reason.NO_PATH, Reached.NO_PATH);
        if (reason == Reason.INCOMPATIBLE || reason == Reason.REFUSED) {
            world.violate("protocol error: two bridges misunderstood each other: " + ending, null);
        }
    }

    private void reachIf(boolean condition, Reached state) {
        if (condition) {
            world.reach(state);
        }
    }

    @Override
    public String toString() {
        return node + ", " + operation + " #" + world.referee.numberOf(this);
    }
}
