package io.kvbridge.cli.store;

import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Reason;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.conformance.ChildJvm;
import io.kvbridge.store.Keys;
import io.kvbridge.store.Members;
import io.kvbridge.store.Namespace;
import io.kvbridge.store.NodeStatus;
import io.kvbridge.store.StoreClient;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A command's client of the store, and the node that the command started for itself, if any. */
public final class StoreConnection implements AutoCloseable {
    public static final List<String> TIERS = List.of("memory", "disk", "s3");

    /** These say that the set-up is wrong, and not that a node is lost. */
    private static final Set<Reason> MISCONFIGURED =
            Set.of(Reason.UNAUTHENTICATED, Reason.INCOMPATIBLE, Reason.NO_PATH);

    /** A node that has just started is slow to give its first answer, on a busy machine above all. */
    private static final Duration OWN_NODE_ANSWERS = Duration.ofSeconds(30);

    private static final Duration LAST_RELEASES = Duration.ofSeconds(10);

    private final LocalBridge local;
    private final Members members;
    private final StoreClient store;
    private final @Nullable ChildJvm own;
    private final boolean simulated;

    public StoreConnection(LocalBridge local, Members members, @Nullable ChildJvm own, boolean simulated) {
        this.local = local;
        this.members = members;
        this.own = own;
        this.simulated = simulated;
        store = own == null
                ? StoreClient.of(local.bridge(), members)
                : StoreClient.of(local.bridge(), members, OWN_NODE_ANSWERS, Options.defaults());
    }

    public static void requireWithinADay(String option, Duration time) {
        Failure.require(
                time.compareTo(Duration.ofDays(1)) <= 0, option + " must be at most a day, which is 86400 seconds");
    }

    /** Ends the command if no retry could mend this outcome. */
    static void requireWellConfigured(Outcome outcome) {
        if (MISCONFIGURED.contains(outcome.reason())) {
            throw Failure.failed("cannot use the store", outcome);
        }
    }

    public static Namespace namespace(String name, int entryTokens, long entryBytes) {
        try {
            return Namespace.of(name, entryTokens, entryBytes);
        } catch (IllegalArgumentException e) {
            throw Failure.usage(e.getMessage() + "; lower --block-bytes");
        }
    }

    static Keys keys(Namespace namespace, LongStream ids) {
        return namespace.keysOfHashes(
                ids.mapToObj(id -> ByteBuffer.allocate(Long.BYTES).putLong(id).array())
                        .toList());
    }

    public LocalBridge local() {
        return local;
    }

    public Members members() {
        return members;
    }

    public StoreClient store() {
        return store;
    }

    public boolean simulated() {
        return simulated;
    }

    /** Connects to every node, so that no call has to do that within its time for an answer. */
    void greet(Duration timeout) {
        members.current().stream()
                .map(member -> store.status(member.address(), timeout))
                .toList()
                .forEach(status -> requireWellConfigured(status.await()));
    }

    /**
     * The entries that the command's own node still holds once the last releases have had time to arrive. Other
     * nodes may hold entries for other clients.
     */
    long heldByOwnNode() {
        long held = 0;
        for (long start = System.nanoTime(); own != null && System.nanoTime() - start < LAST_RELEASES.toNanos(); ) {
            NodeStatus status = store.status(members.current().getFirst().address(), LAST_RELEASES);
            held = status.await().succeeded() ? status.figures().getOrDefault("heldEntries", 0L) : 0;
            if (held == 0) {
                break;
            }
            LockSupport.parkNanos(1_000_000);
        }
        return held;
    }

    /** The command's own node gets SIGTERM, so that it writes to its lower tiers before it ends. */
    @Override
    public void close() {
        try (ChildJvm child = own;
                members;
                local) {
            store.close();
            var _ = local.bridge().drain(Duration.ofSeconds(1));
            local.close();
            if (child != null) {
                child.process().toHandle().destroy();
                child.process()
                        .onExit()
                        .completeOnTimeout(child.process(), 1, TimeUnit.MINUTES)
                        .join();
            }
        }
    }
}
