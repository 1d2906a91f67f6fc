package io.kvbridge.store.etcd;

import io.kvbridge.store.Member;
import io.kvbridge.store.Members;
import io.kvbridge.store.spi.Loops;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;

/** Lists the nodes, and then watches them from that revision on. After any failure it lists again. */
final class EtcdMembers implements Members {
    private static final Logger LOG = LoggerFactory.getLogger(EtcdMembers.class);
    private static final long MUST_LIST = -1;

    private final Gateway gateway;
    private final NodeKeys keys;
    private final Timing timing;
    private final Roster roster;
    private final AtomicInteger failures = new AtomicInteger();
    private final Set<Lease> leases = new HashSet<>();
    private final CountDownLatch closed = new CountDownLatch(1);

    /** It is virtual, because an interrupt then ends its wait on a socket. */
    private final Thread watcher =
            Thread.ofVirtual().name("kvbridge-etcd-watch").unstarted(Loops.outlastingShortages(this::follow));

    // The watching thread owns these.
    private long revision = MUST_LIST;

    private boolean created;

    private EtcdMembers(Etcd etcd, Timing timing) {
        this.gateway = new Gateway(etcd, timing.request());
        this.keys = new NodeKeys(etcd.cluster);
        this.timing = timing;
        this.roster = new Roster(timing.grace());
    }

    static EtcdMembers open(Etcd etcd, Timing timing) throws IOException {
        EtcdMembers members = new EtcdMembers(etcd, timing);
        try {
            members.list();
        } catch (Gateway.Refusal e) {

            throw new IOException("etcd cannot be used: " + e.getMessage(), e);
        } catch (IOException | RuntimeException e) {
            members.failed(e);
        }
        members.watcher.start();
        return members;
    }

    @Override
    public List<Member> current() {
        return roster.current();
    }

    private void follow() {
        try {
            while (!closed.await(timing.retry(failures.get()).toNanos(), TimeUnit.NANOSECONDS)) {
                try {
                    if (revision == MUST_LIST) {
                        list();
                    }
                    watch();
                } catch (IOException | RuntimeException | OutOfMemoryError e) {
                    failed(e);
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("The nodes in etcd are no longer followed");
        }
    }

    private void failed(Throwable failure) {
        revision = MUST_LIST;
        if (failures.getAndIncrement() == 0 && closed.getCount() > 0) {
            LOG.warn(
                    "etcd is away, so the {} nodes last known stay in use: {}",
                    current().size(),
                    failure.getMessage());
        }
    }

    private void list() throws IOException {
        JsonNode answer = gateway.call("kv/range", keys.range());
        Set<String> missing = roster.addresses();
        for (JsonNode pair : answer.path("kvs")) {
            missing.remove(keys.address(pair));
            take(pair);
        }
        missing.forEach(roster::vanish);
        roster.publish();
        revision = answer.path("header").path("revision").asLong(0);
    }

    private void watch() throws IOException {
        Map<String, Object> request = keys.range();
        request.put("start_revision", Long.toString(revision + 1));
        created = false;
        try {
            gateway.stream("watch", Map.of("create_request", request), Timing.spread(timing.watch()), this::apply);
        } catch (Compacted e) {
            revision = MUST_LIST;
            return;
        }
        if (!created) {
            gateway.tryAnotherEndpoint();
            throw new IOException("a watch was not confirmed");
        }
    }

    private void apply(JsonNode result) throws IOException {
        if (result.has("compact_revision")) {
            throw new Compacted();
        } else if (result.path("canceled").asBoolean(false)) {
            throw new IOException("the watch was cancelled: "
                    + Gateway.printable(result.path("cancel_reason").asString("")));
        } else if (result.path("header").path("revision").asLong(0) < revision) {
            throw new IOException("an endpoint is behind, or has lost its data");
        }
        created = true;
        if (failures.getAndSet(0) > 0) {
            LOG.warn("etcd answers again");
        }
        for (JsonNode event : result.path("events")) {
            JsonNode pair = event.path("kv");
            if (event.path("type").asString("").equals("DELETE")) {
                roster.vanish(keys.address(pair));
            } else {
                take(pair);
            }
            revision = pair.path("mod_revision").asLong(revision);
        }
        roster.publish();
    }

    private void take(JsonNode pair) {
        String address = keys.address(pair);
        try {
            roster.set(address, keys.member(pair));
        } catch (IllegalArgumentException e) {
            roster.set(address, null);
            LOG.warn("The key of '{}' in etcd is passed over: {}", Gateway.printable(address), e.getMessage());
        }
    }

    @Override
    public synchronized Registration join(Member node) {
        if (closed.getCount() == 0) {
            throw new IllegalStateException("these members are closed");
        }
        Lease lease = Lease.start(gateway, keys, roster, timing, node);
        leases.add(lease);
        if (failures.get() == 0) {
            // So that whoever hears that the node has started can also find it.
            lease.awaitFirstTry();
        }
        return () -> {
            lease.close();
            synchronized (this) {
                leases.remove(lease);
            }
        };
    }

    @Override
    public void close() {
        List<Lease> open;
        synchronized (this) {
            closed.countDown();
            open = List.copyOf(leases);
        }
        open.forEach(Lease::close);
        watcher.interrupt();
    }

    /** etcd no longer has the history from our revision on. That is routine. */
    private static final class Compacted extends IOException {
        private static final long serialVersionUID = 1;
    }
}
