package io.kvbridge.store.internal.client;

import io.kvbridge.Bridge;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.internal.wire.Question;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A client's view of the nodes: who they are, and which of them are being skipped. */
public final class Cluster {
    public static final Duration DEFAULT_ANSWER_TIMEOUT = Duration.ofSeconds(2);

    /** The owner of a span and those next in line, who had it before a node joined, or get it when one drains. */
    static final int CHOICES = 3;

    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    private static final Set<Reason> SILENCE =
            Set.of(Reason.TIMED_OUT, Reason.UNREACHABLE, Reason.PEER_LOST, Reason.UNAUTHENTICATED, Reason.INCOMPATIBLE);
    private static final long MAX_PING_PAUSE_MILLIS = 1000;

    /** After this, a node that was draining is offered puts again, since it may have restarted. */
    private static final long DRAINING_NANOS = TimeUnit.SECONDS.toNanos(5);

    final Bridge bridge;
    final Duration answerTimeout;
    final Options copies;
    private final Members members;

    /** Why each skipped node is skipped. */
    private final Map<String, Outcome> skipped = new ConcurrentHashMap<>();

    private final Map<String, Long> drainingSince = new ConcurrentHashMap<>();
    private volatile Placement placement = new Placement(List.of(), new Rendezvous(List.of()));
    private volatile boolean closed;

    private record Placement(List<Member> members, Rendezvous rendezvous) {}

    public Cluster(Bridge bridge, Members members, Duration answerTimeout, Options copies) {
        this.bridge = Objects.requireNonNull(bridge);
        this.members = Objects.requireNonNull(members);
        this.answerTimeout = checked(answerTimeout, "the time for an answer");
        this.copies = Objects.requireNonNull(copies);
    }

    public static Duration checked(Duration duration, String what) {
        if (!duration.isPositive() || duration.compareTo(Question.MAX_DURATION) > 0) {
            throw new IllegalArgumentException(what + " must be positive and at most a day, but is " + duration);
        }
        return duration;
    }

    void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the store's client is closed");
        }
    }

    List<Member> members() {
        return members.current();
    }

    /** The addresses of up to {@code count} nodes for a span, its owner first. */
    @SuppressWarnings(
            "ReferenceEquality") // Members gives the same list until it changes, and comparing a long one costs too
    // much.
    List<String> nodesFor(long span, int count, boolean forPut) {
        List<Member> current = members.current();
        Placement known = placement;
        if (known.members != current) {
            known = new Placement(current, new Rendezvous(current));
            placement = known;
            drainingSince.keySet().removeIf(address -> !isMember(address));
        }
        int[] best = known.rendezvous.best(
                span, count, member -> usable(current.get(member).address(), forPut));
        List<String> addresses = new ArrayList<>(best.length);
        for (int member : best) {
            addresses.add(current.get(member).address());
        }
        return addresses;
    }

    private boolean usable(String address, boolean forPut) {
        Long since = forPut ? drainingSince.get(address) : null;
        return !skipped.containsKey(address) && (since == null || System.nanoTime() - since > DRAINING_NANOS);
    }

    /** Why a span has no node. */
    String noNode() {
        return skipped.entrySet().stream()
                .findAny()
                .map(node -> "no node of the store answers; " + node.getKey() + " last failed with "
                        + node.getValue().reason() + ": " + node.getValue().detail())
                .orElse(members().isEmpty() ? "the store has no members" : "every node of the store is draining");
    }

    void draining(String address) {
        drainingSince.put(address, System.nanoTime());
    }

    /** Skips a node if this failure says that it is not answering. */
    void failed(String address, Outcome failure) {
        if (SILENCE.contains(failure.reason()) && isMember(address) && skipped.putIfAbsent(address, failure) == null) {
            Thread.startVirtualThread(() -> pingUntilAnswered(address));
        }
    }

    private void pingUntilAnswered(String address) {
        long pause = 0;
        try {
            while (!closed && isMember(address)) {
                Outcome outcome =
                        send(address, new Question.Ping(), answerTimeout).await();
                if (!SILENCE.contains(outcome.reason())) {
                    if (pause > 0) {
                        LOG.info("The store's node {} answers again", address);
                    }
                    return;
                }
                if (pause == 0) {
                    LOG.warn("The store's node {} is skipped until it answers: {}", address, outcome);
                }
                skipped.put(address, outcome);
                pause = Math.clamp(2 * pause, 25, MAX_PING_PAUSE_MILLIS);
                Thread.sleep(pause);
            }
        } catch (IllegalStateException | InterruptedException e) {
            LOG.debug("No longer asking after {}", address, e);
        } finally {
            skipped.remove(address);
        }
    }

    private boolean isMember(String address) {
        return members().stream().anyMatch(member -> member.address().equals(address));
    }

    Request send(String address, Question question, Duration timeout) {
        return bridge.request(address, Question.SERVICE, question.encode(), Options.within(timeout));
    }

    /** Sends a question whose answer does not matter. */
    void tell(String address, Question question) {
        try {
            send(address, question, answerTimeout);
        } catch (IllegalStateException bridgeClosed) {
            LOG.debug("Could not tell {}", address, bridgeClosed);
        }
    }

    public void close() {
        closed = true;
    }
}
