package io.kvbridge.conformance;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import io.kvbridge.conformance.worker.WorkerApi;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * One grant and its one transfer, used as an engine would: each side closes its lease at once, and reuses the blocks.
 */
final class Handoff {
    final CaseRun run;
    final Mode mode;
    final Blocks from;
    final Blocks to;
    private final Map<Role, Duration> deadlines = new EnumMap<>(Role.class);
    private final Map<Role, WorkerApi.Latch> gates = new EnumMap<>(Role.class);
    private final Map<Role, Operation> operations = new EnumMap<>(Role.class);
    private final Map<Role, WorkerApi.Watch> watches = new EnumMap<>(Role.class);
    private final Set<Role> leaseLeftOpen = new HashSet<>();
    private String ticket = "";

    Handoff(CaseRun run, Mode mode) {
        this(run, mode, run.blocks());
    }

    Handoff(CaseRun run, Mode mode, int blocks) {
        this(mode, run.source().take(blocks), run.destination().take(blocks));
    }

    Handoff(Mode mode, Blocks from, Blocks to) {
        run = from.endpoint.run;
        this.mode = mode;
        this.from = from;
        this.to = to;
    }

    Blocks blocks(Role role) {
        return role == Role.SOURCE ? from : to;
    }

    Endpoint endpoint(Role role) {
        return blocks(role).endpoint;
    }

    Operation operation(Role role) {
        return Objects.requireNonNull(operations.get(role));
    }

    WorkerApi.Watch watch(Role role) {
        return Objects.requireNonNull(watches.get(role));
    }

    String ticket() {
        return ticket;
    }

    Handoff deadline(Role role, Duration timeout) {
        deadlines.put(role, timeout);
        return this;
    }

    /** Leaves a side's lease open, for a case that retires the pool or closes the bridge instead. */
    Handoff leaveLeaseOpen(Role role) {
        leaseLeftOpen.add(role);
        return this;
    }

    /** Splits the grant into its first plane and the rest, and puts the rest behind a gate on one side. */
    WorkerApi.Latch gate(Role role) {
        WorkerApi.Latch latch = endpoint(role).api.latch();
        gates.put(role, latch);
        return latch;
    }

    void grant() {
        Bridge bridge = endpoint(mode.owner).bridge;
        Grant grant = mode == Mode.READ
                ? bridge.grantRead(options(mode.owner), views(mode.owner))
                : bridge.grantWrite(options(mode.owner), views(mode.owner));
        ticket = grant.ticket().encode();
        follow(mode.owner, grant);
    }

    void use() {
        Endpoint holder = endpoint(mode.holder());
        Ticket decoded = holder.api.decode(ticket);
        follow(
                holder.role,
                mode == Mode.READ
                        ? holder.bridge.read(decoded, options(holder.role), views(holder.role))
                        : holder.bridge.write(decoded, options(holder.role), views(holder.role)));
    }

    /** Uses the ticket for one copy, which it returns, and leaves the transfer unfinished. */
    Operation useWithoutFinishing() {
        Endpoint holder = endpoint(mode.holder());
        Transfer transfer = holder.bridge.open(holder.api.decode(ticket), options(holder.role));
        try {
            return mode == Mode.READ
                    ? transfer.copy(transfer.part(0), to.view())
                    : transfer.copy(from.view(), transfer.part(0));
        } finally {
            follow(holder.role, transfer);
        }
    }

    void start() {
        grant();
        use();
    }

    /** Starts, and holds the copy at a byte that lies within a block. */
    void startAndHold() {
        Violation.WRONG_OUTCOME.unless(holdMidCopy(), "the copy ended before it reached the valve");
    }

    /** As {@link #startAndHold}, but false if a verdict came first. */
    boolean holdMidCopy() {
        return holdAt(to.view().totalBytes() * 3 / 8 + 1000);
    }

    /** Starts, and proves by the destination's memory that some of the copy has arrived and some has not. */
    boolean holdAt(long bytes) {
        to.endpoint.valve.shutAfter(bytes);
        start();
        if (!reaches("the valve", () -> to.endpoint.valve.holding() && to.arrivedFrom(from) > 0)) {
            return false;
        }
        Violation.WRONG_OUTCOME.unless(to.arrivedFrom(from) < to.slices(), "the whole copy passed a shut valve");
        return true;
    }

    /**
     * Waits for a state, and says whether it came while the destination, and any side with a deadline, had no verdict.
     */
    boolean reaches(String what, BooleanSupplier state) {
        run.eventually("the copy reaches " + what, () -> decided() || state.getAsBoolean());
        return !decided();
    }

    private boolean decided() {
        return watches.entrySet().stream()
                .filter(side -> side.getKey() == Role.DESTINATION || deadlines.containsKey(side.getKey()))
                .anyMatch(side -> side.getValue().verdict().isPresent());
    }

    /** Waits until a side has settled and has its blocks back, and checks its outcome against its memory. */
    Outcome end(Role role, Reason... allowed) {
        WorkerApi.Watch watch = watch(role);
        Outcome outcome = run.await("the " + role + " settles", watch::settled);
        Outcome verdict = run.await("the " + role + " has a verdict", watch::verdict);
        Violation.CHANGED_VERDICT.unless(
                verdict.reason() == outcome.reason(), "the " + role + "'s " + verdict + " became " + outcome);
        if (!leaseLeftOpen.contains(role)) {
            int matched = blocks(role).awaitReleased().matchedAtRelease();
            if (outcome.succeeded()) {
                blocks(role).checkAll(matched, "when the " + role + "'s blocks came back from a success");
            }
        }
        return run.expect("the " + role, outcome, allowed);
    }

    void succeed() {
        Outcome outcome = end(Role.DESTINATION, Reason.NONE);
        end(Role.SOURCE, Reason.NONE);
        Violation.WRONG_OUTCOME.unless(
                outcome.path().startsWith(run.subject.path) && outcome.path().contains(run.subject.expectedPath),
                "the path is " + outcome.path() + ", not " + run.subject.path + " " + run.subject.expectedPath);
    }

    /** Cancels both sides and accepts any outcome, but still checks the bytes of a success. */
    void abandon() {
        run.resumeAll();
        operations.values().forEach(Operation::cancel);
        for (Role role : operations.keySet()) {
            end(
                    role,
                    run.await("the " + role + " settles", watch(role)::settled).reason());
        }
    }

    /**
     * Ends a handoff that a shortage may have hit, and says whether it succeeded. The holder must end by itself; the
     * owner may never have heard of it. A side may also be quarantined or stop, but then no wait may go on.
     */
    boolean endInAnyWay() {
        boolean succeeded = operations.size() == Role.values().length;
        for (Role role : List.of(mode.holder(), mode.owner)) {
            if (operations.containsKey(role)) {
                if (role == mode.owner) {
                    operation(role).cancel();
                }
                succeeded &= endsInSuccess(role) || role == mode.owner;
            }
        }
        return succeeded;
    }

    private boolean endsInSuccess(Role role) {
        Operation operation = operation(role);
        Endpoint side = endpoint(role);
        run.eventually(
                "the " + role + " settles, or is unhealthy",
                () -> operation.poll().isPresent() || !side.bridge.healthy());
        run.eventually("every wait of the " + role + " ends", () -> side.api.waitEnded(operation));
        if (!operation.poll().map(Outcome::succeeded).orElse(false)) {
            return false;
        }
        // A stopped bridge need not release the blocks, but those that it does release get their marker.
        run.eventually("the " + role + "'s blocks come back", () -> blocks(role).released() || side.stopped());
        Blocks own = blocks(role);
        BooleanSupplier intact =
                () -> own.slices() == (own.released() ? own.awaitReleased().matchedAtRelease() : own.arrivedFrom(from));
        Violation.FALSE_SUCCESS.unless(
                CaseRun.waitFor(run.subject.scaled(Duration.ofSeconds(2)), intact),
                "the " + role + " succeeded, but not all its slices held the granted data");
        run.expect("the " + role, operation.poll().orElseThrow(), Reason.NONE);
        return true;
    }

    private void follow(Role role, Operation operation) {
        operations.put(role, operation);
        watches.put(role, endpoint(role).api.watch(operation));
        if (!leaseLeftOpen.contains(role)) {
            blocks(role).closeAndReuse(from);
        }
    }

    private Options options(Role role) {
        return endpoint(role).within(deadlines.getOrDefault(role, CaseRun.NEVER));
    }

    private View[] views(Role role) {
        View view = blocks(role).view();
        if (gates.isEmpty()) {
            return new View[] {view};
        }
        View rest = view.planeRange(1, view.planeCount());
        WorkerApi.Latch gate = gates.get(role);
        return new View[] {view.planes(0), gate == null ? rest : gate.guard(rest)};
    }
}
