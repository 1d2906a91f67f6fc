package io.kvbridge.store.etcd;

import io.kvbridge.store.Member;
import io.kvbridge.store.spi.Loops;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one node's key in etcd under a lease, and puts it again whenever either is lost. */
final class Lease {
    private static final Logger LOG = LoggerFactory.getLogger(Lease.class);

    private final Gateway gateway;
    private final NodeKeys keys;
    private final Roster roster;
    private final Timing timing;
    private final Member node;
    private final CountDownLatch closing = new CountDownLatch(1);
    private final CompletableFuture<Boolean> tried = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    // The lease's thread owns these.
    private @Nullable String id;
    private boolean announced;
    private boolean failing;

    private Lease(Gateway gateway, NodeKeys keys, Roster roster, Timing timing, Member node) {
        this.gateway = gateway;
        this.keys = keys;
        this.roster = roster;
        this.timing = timing;
        this.node = node;
    }

    static Lease start(Gateway gateway, NodeKeys keys, Roster roster, Timing timing, Member node) {
        Lease lease = new Lease(gateway, keys, roster, timing, node);
        Thread.ofPlatform().daemon().name("kvbridge-etcd-lease").start(Loops.outlastingShortages(lease::run));
        return lease;
    }

    private void run() {
        try {
            do {
                try {
                    renew();
                    failing = false;
                } catch (IOException | RuntimeException e) {
                    if (!failing) {
                        LOG.warn(
                                "The node {} cannot announce itself in etcd, and goes on trying: {}",
                                node,
                                e.getMessage());
                    }
                    failing = true;
                }
                tried.complete(true);
            } while (!closing.await((failing ? timing.retry(1) : timing.renewal()).toNanos(), TimeUnit.NANOSECONDS));
            leave();
        } catch (IOException | InterruptedException | RuntimeException e) {
            LOG.warn("The node {} could not leave etcd, so its lease will lapse: {}", node, e.getMessage());
        }
        ended.complete(true);
    }

    private void renew() throws IOException {
        // A lease that has lapsed is answered with no error, and no TTL.
        if (id != null
                && Gateway.result(gateway.call("lease/keepalive", Map.of("ID", id)))
                                .path("TTL")
                                .asLong(0)
                        <= 0) {
            LOG.warn("The lease of the node {} in etcd has lapsed; it joins again", node);
            id = null;
        }
        if (id == null) {
            id = gateway.call("lease/grant", Map.of("TTL", timing.lease().toSeconds()))
                    .path("ID")
                    .asString("");
            announced = false;
        }
        if (!announced || !roster.isListed(node)) {
            gateway.call("kv/put", keys.put(node, node.weight(), id));
            announced = true;
        }
    }

    /** A newer node at the same address has taken the key over with a lease of its own, and must keep it. */
    private void leave() throws IOException {
        if (id != null) {
            gateway.call(
                    "kv/txn",
                    Map.of(
                            "compare", List.of(Map.of("target", "LEASE", "key", keys.key(node), "lease", id)),
                            "success", List.of(Map.of("request_put", keys.put(node, 0, id)))));
            gateway.call("lease/revoke", Map.of("ID", id));
        }
    }

    void awaitFirstTry() {
        tried.completeOnTimeout(false, timing.request().toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }

    /** Says goodbye, but does not wait long for an etcd that is away. */
    void close() {
        closing.countDown();
        ended.completeOnTimeout(false, timing.request().toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }
}
