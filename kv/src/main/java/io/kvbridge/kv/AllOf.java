package io.kvbridge.kv;

import io.kvbridge.Operation;
import io.kvbridge.Outcome;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.spi.Retry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Several operations as one, which succeeds if they all do, and has settled when they all have. */
class AllOf implements Operation {
    private final List<Operation> members;
    /** Set once, by a callback or by a caller who sees the members settled before their callbacks have run. */
    private final AtomicReference<@Nullable Outcome> decided = new AtomicReference<>();

    private final ReadOnlyStage<Outcome> verdict = new ReadOnlyStage<>();
    private final ReadOnlyStage<Outcome> settled = new ReadOnlyStage<>();
    private final ReadOnlyStage<Outcome> quarantined = new ReadOnlyStage<>();

    record Result(Reason reason, String detail, String path, long bytes) implements Outcome {
        static Result failure(Reason reason, String detail) {
            return new Result(reason, detail, "none", 0);
        }

        @Override
        public boolean succeeded() {
            return reason == Reason.NONE;
        }

        @Override
        public String toString() {
            return succeeded() ? "succeeded: " + bytes + " bytes over " + path : reason + ": " + detail;
        }
    }

    AllOf(Collection<? extends Operation> operations) {
        this(operations, List.of(), null);
    }

    /**
     * Joins the operations.
     *
     * @param copies copies of the members, whose transfers would let one fail and still wait for the others
     * @param failure a verdict that is already known
     */
    AllOf(Collection<? extends Operation> operations, List<Operation> copies, @Nullable Outcome failure) {
        members = List.copyOf(operations);
        if (failure != null) {
            fail(failure);
        }
        copies.forEach(this::failWith);
        for (Operation member : members) {
            failWith(member);
            // A quarantined member may have succeeded, so its outcome cannot stand for the others'.
            var _ = member.quarantined().thenAcceptBoth(verdict, (_, outcome) -> quarantined.set(outcome));
        }
        whenAll(Operation::verdict, verdict::set);
        whenAll(Operation::settled, outcome -> {
            verdict.set(outcome);
            settled.set(outcome);
        });
    }

    private void whenAll(Function<Operation, CompletionStage<Outcome>> stage, Consumer<Outcome> then) {
        List<CompletableFuture<Outcome>> each = members.stream()
                .map(member -> stage.apply(member).toCompletableFuture())
                .toList();
        var _ = CompletableFuture.allOf(each.toArray(CompletableFuture<?>[]::new))
                .thenAccept(Retry.action(_ -> then.accept(
                        decide(sum(each.stream().map(CompletableFuture::join).toList())))));
    }

    private void failWith(Operation operation) {
        var _ = operation.verdict().thenAccept(Retry.action(outcome -> {
            if (!outcome.succeeded()) {
                fail(outcome);
            }
        }));
    }

    private void fail(Outcome failure) {
        // Deciding comes first, so that the cancellations which follow cannot pass for the cause.
        Outcome outcome = decide(failure);
        members.forEach(Operation::cancel);
        verdict.set(outcome);
    }

    private Outcome decide(Outcome outcome) {
        Outcome earlier = decided.compareAndExchange(null, outcome);
        return earlier == null ? outcome : earlier;
    }

    static Outcome sum(List<Outcome> outcomes) {
        String paths = outcomes.stream()
                .flatMap(outcome -> Arrays.stream(outcome.path().split(",")))
                .filter(path -> !path.equals("none"))
                .distinct()
                .collect(Collectors.joining(","));
        Optional<Outcome> failure = outcomes.stream()
                .filter(outcome -> !outcome.succeeded())
                .min(Comparator.comparing(outcome -> outcome.reason() == Reason.CANCELLED));
        return new Result(
                failure.map(Outcome::reason).orElse(Reason.NONE),
                failure.map(Outcome::detail).orElse(""),
                paths.isEmpty() ? "none" : paths,
                outcomes.stream().mapToLong(Outcome::bytes).sum());
    }

    @Override
    public final Optional<Outcome> poll() {
        List<Outcome> outcomes =
                members.stream().flatMap(member -> member.poll().stream()).toList();
        return outcomes.size() == members.size() ? Optional.of(decide(sum(outcomes))) : Optional.empty();
    }

    @Override
    public final Outcome await() {
        List<Outcome> outcomes = new ArrayList<>();
        QuarantinedException unproven = null;
        for (Operation member : members) {
            try {
                outcomes.add(member.await());
            } catch (QuarantinedException e) {
                unproven = e;
            }
        }
        if (unproven != null) {
            throw unproven;
        }
        return decide(sum(outcomes));
    }

    @Override
    public final CompletionStage<Outcome> settled() {
        return settled;
    }

    @Override
    public final CompletionStage<Outcome> verdict() {
        return verdict;
    }

    @Override
    public final CompletionStage<Outcome> quarantined() {
        return quarantined;
    }

    @Override
    public final void cancel() {
        members.forEach(Operation::cancel);
    }
}
