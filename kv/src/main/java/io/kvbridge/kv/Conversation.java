package io.kvbridge.kv;

import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.kv.PromptMessages.Question;
import io.kvbridge.kv.internal.RankShape;
import io.kvbridge.kv.internal.Route;
import io.kvbridge.kv.internal.Sources;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** A decode rank's questions to the ranks of one prefill engine, under one deadline. Call each method within a step. */
class Conversation extends OpenEnded {
    final PromptClient client;
    final List<String> addresses;
    private final long deadlineNanos;

    Conversation(PromptClient client, List<String> addresses, Duration timeout) {
        this.client = client;
        this.addresses = addresses;
        deadlineNanos = System.nanoTime() + Checks.timeout(timeout).toNanos();
    }

    final Duration timeLeft() {
        return Duration.ofNanos(Math.max(1, deadlineNanos - System.nanoTime()));
    }

    /** Prefill's grants expire at the same time, which decode would otherwise report as a stale ticket. */
    @Override
    final boolean overdue() {
        return System.nanoTime() - deadlineNanos >= 0;
    }

    /** Asks every rank for its shape, and works out the routes into this one. */
    final void describe(Consumer<SortedMap<Integer, Route>> then) {
        ask(toAll(new PromptMessages.Describe()), true, replies -> {
            SortedMap<Integer, Route> routes;
            try {
                List<RankShape> shapes = replies.values().stream()
                        .map(reply -> CacheShape.decode(answer(reply)).shape)
                        .toList();
                routes = new Sources(Sources.requireAllRanks(shapes)).into(client.cache.shape);
                routes.values().forEach(Route::prepare);
            } catch (IllegalArgumentException misfit) {
                throw new Refusal(Reason.LAYOUT_MISMATCH, String.valueOf(misfit.getMessage()));
            }
            client.remember(addresses, routes);
            then.accept(routes);
        });
    }

    /** Says the same to every rank, even if some cannot be reached, and ends. */
    final void tellAll(Question question) {
        ask(toAll(question), false, replies -> {
            replies.values().forEach(Conversation::answer);
            seal();
        });
    }

    /**
     * Asks ranks at once, and takes a step when all have replied.
     *
     * @param failEarly whether a rank that cannot be reached ends the conversation at once
     */
    final void ask(
            Map<Integer, ? extends Question> questions, boolean failEarly, Consumer<SortedMap<Integer, Request>> then) {
        SortedMap<Integer, Request> requests = new TreeMap<>();
        questions.forEach((rank, question) -> {
            Request request = client.cache.bridge.request(
                    addresses.get(rank),
                    PromptMessages.service(rank),
                    PromptMessages.encode(question),
                    Options.within(timeLeft()));
            requests.put(rank, request);
            join(request, failEarly);
        });
        AtomicInteger left = new AtomicInteger(requests.size());
        Runnable next = () -> then.accept(requests);
        for (Request request : requests.values()) {
            var _ = request.settled().thenRun(() -> {
                if (left.decrementAndGet() == 0) {
                    var _ = step(next);
                }
            });
        }
    }

    /** What a settled request was answered; or throws why it was not. */
    static byte[] answer(Request request) {
        Outcome outcome = request.poll().orElseThrow();
        if (!outcome.succeeded()) {
            throw new Refusal(outcome.reason(), outcome.detail());
        }
        return PromptMessages.answer(request.replyBytes().orElseThrow());
    }

    private Map<Integer, Question> toAll(Question question) {
        Map<Integer, Question> questions = new TreeMap<>();
        addresses.forEach(_ -> questions.put(questions.size(), question));
        return questions;
    }

    @Override
    public String toString() {
        return "a message to prefill at " + addresses;
    }
}
