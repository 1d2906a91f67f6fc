package io.kvbridge.conformance;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Runs workers on this node for a suite on another. Give it to {@link Settings#onRequest} of a bridge that has a
 * secret: whoever reaches it can start workers here, and make any call of the API in them.
 */
public final class PeerHost implements Function<String, String>, AutoCloseable {
    /** What every message for a peer host begins with, so that a handler can tell them from its own. */
    public static final String PREFIX = "conformance/1 ";

    private static final int MAX_WORKERS = 16;
    private static final Duration MAX_LIMIT = Duration.ofHours(24);

    private final Side side;
    private final String secret;
    private final Map<String, Hosted> workers = new ConcurrentHashMap<>();
    private boolean closed;

    private static final class Hosted {
        final WorkerChannel channel;
        final Duration idleLimit;
        volatile long usedNanos = System.nanoTime();

        Hosted(WorkerChannel channel, Duration idleLimit) {
            this.channel = channel;
            this.idleLimit = idleLimit;
        }
    }

    /**
     * Makes a host.
     *
     * @param side the options, environment and flags of its workers; the suite chooses their device
     * @param secret the one that the suite has in {@link Subject#peer}
     */
    public PeerHost(Side side, String secret) {
        this.side = side;
        this.secret = secret;
    }

    @Override
    public String apply(String message) {
        List<String> words = List.of(message.split(" ", -1));
        if (!message.startsWith(PREFIX) || words.size() < 3) {
            throw new IllegalArgumentException("this peer takes only messages that begin with " + PREFIX.strip());
        }
        String verb = words.get(1);
        if (verb.equals("start") && words.size() == 7) {
            Side chosen = side.on(words.get(3), Integer.parseInt(words.get(4)));
            long limitMillis = Math.clamp(Long.parseLong(words.get(6)), 1, MAX_LIMIT.toMillis());
            return start(words.get(2), chosen, words.get(5), Duration.ofMillis(limitMillis));
        }
        String id = words.get(2);
        Hosted worker = workers.get(id);
        if (worker == null) {
            throw new IllegalArgumentException("the worker has ended");
        }
        worker.usedNanos = System.nanoTime();
        switch (verb) {
            case "call" -> {
                return worker.channel.call(words.getLast());
            }
            case "log" -> {
                return worker.channel.log();
            }
            case "exit" -> {
                workers.remove(id);
                return worker.channel.exit() + " " + worker.channel.log();
            }
            case "freeze" -> worker.channel.freeze();
            case "thaw" -> worker.channel.thaw();
            case "kill" -> end(id);
            default -> throw new IllegalArgumentException("this peer does not know the message's verb");
        }
        return "";
    }

    private synchronized String start(String path, Side chosen, String host, Duration limit) {
        if (closed || workers.size() >= MAX_WORKERS) {
            throw new IllegalStateException(
                    closed ? "this peer is closing" : "this peer already runs " + MAX_WORKERS + " workers, its limit");
        }
        String id = UUID.randomUUID().toString();
        workers.put(id, new Hosted(new ChildChannel(path, chosen, host, secret, limit), limit.multipliedBy(5)));
        endWhenIdle(id);
        return id;
    }

    /** A suite that dies leaves its workers behind, perhaps frozen and holding a GPU. */
    private void endWhenIdle(String id) {
        Hosted worker = workers.get(id);
        if (worker == null) {
            return;
        }
        long left = worker.idleLimit.toNanos() - (System.nanoTime() - worker.usedNanos);
        if (left <= 0) {
            end(id);
        } else {
            CompletableFuture.delayedExecutor(left, TimeUnit.NANOSECONDS).execute(() -> endWhenIdle(id));
        }
    }

    private void end(String id) {
        Hosted worker = workers.remove(id);
        if (worker != null) {
            worker.channel.kill();
        }
    }

    /** Kills the workers that are left. */
    @Override
    public synchronized void close() {
        closed = true;
        workers.keySet().forEach(this::end);
    }
}
