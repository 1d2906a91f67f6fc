package io.kvbridge.kv;

import io.kvbridge.Reason;
import io.kvbridge.kv.PromptMessages.AboutPrompt;
import io.kvbridge.kv.PromptMessages.Ask;
import io.kvbridge.kv.PromptMessages.Decline;
import io.kvbridge.kv.PromptMessages.Describe;
import io.kvbridge.kv.PromptMessages.Done;
import io.kvbridge.kv.PromptMessages.Renew;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Prefill's side of the rendezvous, on one rank. It parks prompts under their keys, and grants one only when a
 * {@link PromptClient} comes for it. So prefill needs to know nothing of decode, and no ticket passes through a router.
 * Its address is its bridge's. Any thread may call.
 */
public final class PromptServer implements AutoCloseable {
    private static final Duration WAIT_FOR_PARK = Duration.ofSeconds(5);
    private static final int MAX_PARKED = 1 << 16;
    private static final int REMEMBERED_ENDINGS = 4096;
    private static final byte[] NOTHING = {};

    private final KvCache cache;
    private final Duration waitForPark;
    private final byte[] shape;
    private final Map<String, Parking> parked = new HashMap<>();
    /** Why recent prompts ended, so that a late decode hears it at once. */
    private final LinkedHashMap<String, Refusal> endings = new LinkedHashMap<>();
    /** The questions about keys that are not parked yet. */
    private final Map<String, List<CompletableFuture<Parking>>> early = new HashMap<>();

    private Runnable stopServing = () -> {};
    private int unsettled;
    private boolean draining;

    private PromptServer(KvCache cache, Duration waitForPark) {
        this.cache = cache;
        this.waitForPark = waitForPark;
        shape = cache.shape().encode();
    }

    /** As {@link #start(KvCache, Duration)}, waiting five seconds for a prompt that is not parked yet. */
    public static PromptServer start(KvCache cache) {
        return start(cache, WAIT_FOR_PARK);
    }

    /**
     * Starts to answer decode ranks.
     *
     * @param waitForPark how long decode waits for an unknown key. An engine's scheduler may give the key out before
     *     its workers have parked the prompt
     * @throws IllegalStateException if the bridge does not listen
     */
    public static PromptServer start(KvCache cache, Duration waitForPark) {
        if (cache.bridge.address().isEmpty()) {
            throw new IllegalStateException("a bridge must listen in order to serve prompts; see Settings.listen");
        }
        PromptServer server = new PromptServer(cache, Checks.timeout(waitForPark));
        server.stopServing = cache.bridge.serve(
                PromptMessages.service(cache.shape.place().rank()), call -> server.reply(call.message()))::close;
        return server;
    }

    /**
     * Parks a prompt. The slots may be {@linkplain Slots#layerwise layer-wise}, and may close at once.
     *
     * @throws IllegalArgumentException if a prompt is parked under the key already
     */
    public ParkedPrompt park(PromptKey key, Slots prompt, Duration timeout) {
        ParkedPrompt parking = park(key, prompt.tokens(), timeout);
        try {
            parking.add(prompt);
        } catch (RuntimeException | Error e) {
            parking.cancel();
            throw e;
        }
        return parking;
    }

    /**
     * Parks a prompt of this many tokens, whose chunks are {@linkplain ParkedPrompt#add added} as they are computed. It
     * fails with {@link Reason#CLOSED} once the server drains, and with {@link Reason#BUSY} beyond 65,536 prompts.
     *
     * @throws IllegalArgumentException if a prompt is parked under the key already
     */
    public ParkedPrompt park(PromptKey key, int tokens, Duration timeout) {
        Parking parking = new Parking(cache, key, tokens, timeout, this::decided, this::settled);
        List<CompletableFuture<Parking>> waiting;
        Reason refused;
        synchronized (this) {
            if (parked.containsKey(key.name())) {
                throw new IllegalArgumentException(key + " is parked already; give each request a fresh key");
            }
            refused = draining ? Reason.CLOSED : parked.size() >= MAX_PARKED ? Reason.BUSY : null;
            parked.put(key.name(), parking);
            endings.remove(key.name());
            unsettled++;
            waiting = early.remove(key.name());
        }
        if (refused != null) {
            parking.end(refused, refused == Reason.CLOSED ? "prefill is stopping" : MAX_PARKED + " prompts are parked");
        }
        parking.watchDeadline();
        if (waiting != null) {
            waiting.forEach(question -> question.complete(parking));
        }
        return parking;
    }

    /** How many parked prompts have not settled. */
    public synchronized int parked() {
        return unsettled;
    }

    /**
     * Refuses new prompts, and waits for the parked ones to settle. An interrupt ends the wait, and the thread stays
     * interrupted.
     *
     * @return whether they all have
     */
    public synchronized boolean drain(Duration timeout) {
        draining = true;
        long start = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(timeout);
        try {
            for (long left = nanos; unsettled > 0 && left > 0; left = nanos - (System.nanoTime() - start)) {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return unsettled == 0;
    }

    /** Stops answering, fails the parked prompts with {@link Reason#CLOSED}, and returns before they have settled. */
    @Override
    public void close() {
        List<Parking> all;
        synchronized (this) {
            draining = true;
            all = List.copyOf(parked.values());
        }
        all.forEach(parking -> parking.end(Reason.CLOSED, "prefill has stopped"));
        stopServing.run();
    }

    private synchronized void decided(Parking parking) {
        parked.remove(parking.key.name(), parking);
        endings.put(parking.key.name(), parking.gone());
        if (endings.size() > REMEMBERED_ENDINGS) {
            endings.pollFirstEntry();
        }
    }

    private synchronized void settled(Parking parking) {
        unsettled--;
        notifyAll();
    }

    private CompletionStage<byte[]> reply(byte[] message) {
        return CompletableFuture.completedFuture(message)
                .thenApply(PromptMessages::decode)
                .thenCompose(question -> switch (question) {
                    case Describe _ -> CompletableFuture.completedFuture(shape);
                    case AboutPrompt about -> answer(about);
                })
                .handle(PromptServer::reply);
    }

    private static byte[] reply(byte @Nullable [] answer, @Nullable Throwable failure) {
        if (answer != null) {
            return PromptMessages.reply(answer);
        }
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        return cause instanceof Refusal refusal
                ? PromptMessages.reply(refusal.reason(), String.valueOf(refusal.getMessage()))
                : PromptMessages.reply(Reason.REFUSED, "prefill could not answer: " + cause);
    }

    private CompletionStage<byte[]> answer(AboutPrompt question) {
        if (question instanceof Ask ask && !ask.shape().equals(cache.shape.digest())) {
            throw new Refusal(
                    Reason.LAYOUT_MISMATCH, "prefill's cache has changed since decode last asked for its shape");
        }
        return find(question.key())
                .thenCompose(parking -> {
                    if (!(question instanceof Decline) && !parking.key.hasHashOf(question.key())) {
                        throw new Refusal(Reason.REFUSED, "the prompt that is parked under this key has other tokens");
                    }
                    switch (question) {
                        case Ask ask -> {
                            return parking.ask(ask);
                        }
                        case Done done -> parking.done(done);
                        case Decline decline -> parking.end(decline.reason(), decline.detail());
                        case Renew _ -> {
                            parking.renew();
                            if (parking.decision() != null) {
                                throw parking.gone();
                            }
                        }
                    }
                    return CompletableFuture.completedFuture(NOTHING);
                })
                .exceptionallyCompose(failure -> {
                    // Another rank's word may have ended the prompt already, which is all that these two ask for.
                    boolean endsIt = question instanceof Decline || question instanceof Done;
                    return endsIt
                                    && failure.getCause() instanceof Refusal refusal
                                    && refusal.reason() == Reason.STALE_TICKET
                            ? CompletableFuture.completedFuture(NOTHING)
                            : CompletableFuture.failedFuture(failure);
                });
    }

    private synchronized CompletableFuture<Parking> find(PromptKey key) {
        Parking parking = parked.get(key.name());
        Refusal ending = endings.get(key.name());
        if (parking != null || ending != null) {
            return parking != null
                    ? CompletableFuture.completedFuture(parking)
                    : CompletableFuture.failedFuture(ending);
        }
        CompletableFuture<Parking> found = new CompletableFuture<>();
        early.computeIfAbsent(key.name(), _ -> new ArrayList<>()).add(found);
        return found.orTimeout(waitForPark.toNanos(), TimeUnit.NANOSECONDS)
                .exceptionallyAsync(
                        _ -> {
                            forgetUnanswered(key);
                            throw new Refusal(
                                    Reason.STALE_TICKET,
                                    "prefill has no " + key + ": it was not parked within " + waitForPark.toMillis()
                                            + " ms, or ended long ago, or prefill has restarted");
                        },
                        Thread::startVirtualThread);
    }

    private synchronized void forgetUnanswered(PromptKey key) {
        early.computeIfPresent(key.name(), (_, waiting) -> {
            waiting.removeIf(CompletableFuture::isDone);
            return waiting.isEmpty() ? null : waiting;
        });
    }
}
