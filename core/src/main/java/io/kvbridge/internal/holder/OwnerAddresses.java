package io.kvbridge.internal.holder;

import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * Keeps a link connected to each address of its owner. One that fails is dialled again, with back-off, while the
 * link is in use.
 */
final class OwnerAddresses {
    private static final long FIRST_BACKOFF_NANOS = 1_000_000_000L;
    private static final long MAX_BACKOFF_NANOS = 30_000_000_000L;

    private static final class Target {
        final Address address;

        @Nullable
        Connection connection;

        long retryAtNanos;
        int failures;

        Target(Address address) {
            this.address = address;
        }
    }

    private final Link link;
    private final List<Target> targets = new ArrayList<>(1);

    OwnerAddresses(Link link) {
        this.link = link;
    }

    /** Opens the link's first connection. */
    void dialFirst(Address owner) {
        targets.add(new Target(owner));
        dial(targets.getFirst(), link.control.open(null));
    }

    /** Takes the addresses that the owner has named as its own. */
    void add(List<Address> named) {
        named.stream()
                .filter(address -> !address.equals(targets.getFirst().address))
                .forEach(address -> targets.add(new Target(address)));
        redial();
    }

    int count() {
        return targets.size();
    }

    void redial() {
        long now = link.monitor.timers().nowNanos();
        for (Target target : targets) {
            if (target.connection == null && now >= target.retryAtNanos) {
                dial(target, link.control.offerMirror());
            }
        }
    }

    private void dial(Target target, Connection connection) {

        target.connection = connection;
        link.monitor.afterwards(() -> link.services.platform().dial(target.address, connection));
    }

    void reached(Connection connection) {
        of(connection).failures = 0;
    }

    void lost(Connection connection, Result cause) {
        Target target = of(connection);
        link.monitor.log(
                target.failures == 0 ? Level.INFO : Level.DEBUG,
                "The link with {} goes on without {}: {}",
                link.peer(),
                target.address,
                cause.detail());
        target.connection = null;
        target.retryAtNanos = link.monitor.timers().nowNanos()
                + Retries.backOffNanos(FIRST_BACKOFF_NANOS, MAX_BACKOFF_NANOS, target.failures++);
    }

    private Target of(Connection connection) {
        return targets.stream()
                .filter(target -> connection.equals(target.connection))
                .findFirst()
                .orElseThrow();
    }
}
