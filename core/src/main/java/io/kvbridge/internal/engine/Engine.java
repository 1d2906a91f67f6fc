package io.kvbridge.internal.engine;

import io.kvbridge.Operation;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Monitor;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.observe.SeriesTable;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.GrantId;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Setup;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What all the parts of one bridge share. */
public final class Engine {
    private static final Logger LOG = LoggerFactory.getLogger(Engine.class);

    final Setup setup;
    final Tuning tuning;
    final Platform platform;
    final Monitor monitor;
    final Timers timers;
    final Handshake.Key key;
    final long incarnation;
    final @Nullable Address address;
    final List<InstalledPath> paths = new ArrayList<>();
    final Set<PoolImpl> pools = new LinkedHashSet<>();
    final Map<GrantId, GrantOp> grants = new LinkedHashMap<>();
    final Map<Address, DialedLink> dialed = new LinkedHashMap<>();
    final Map<Long, AcceptedLink> accepted = new LinkedHashMap<>();
    /** Operations between verdict and settlement. Their timers must run before the threads may stop. */
    final Set<Op> draining = new LinkedHashSet<>();

    final Stagings stagings;
    final SeriesTable series = new SeriesTable();
    private final Reception reception;
    private int quarantined;
    private @Nullable Runnable whenHealthy;
    private boolean closing;
    private boolean transportsClosed;

    /** {@code address} is what tickets carry; null if the bridge does not listen. */
    public Engine(
            Setup setup,
            Tuning tuning,
            Platform platform,
            List<TransportProvider> providers,
            @Nullable Address address) {
        this.setup = setup;
        this.tuning = tuning;
        this.platform = platform;
        this.address = address;
        monitor = platform.monitor();
        timers = monitor.timers();
        key = new Handshake.Key(setup.secret);
        incarnation = platform.random().nextLong();
        stagings = new Stagings(this);
        reception = new Reception(this);
        providers.forEach(provider -> paths.add(new InstalledPath(this, provider, paths.size())));
    }

    /** The connection for a socket that has just been accepted. */
    public Connection accept() {
        return reception.accept();
    }

    boolean closing() {
        return closing;
    }

    /** Whether a transport that starts only now would be closed by nobody. */
    boolean transportsClosed() {
        return transportsClosed;
    }

    void requireOpen() {
        if (closing) {
            throw new IllegalStateException("the bridge is closed");
        }
    }

    /** The link to an owner, dialled if there is none; null at the limit on peers. */
    @Nullable
    DialedLink linkTo(Address owner) {
        DialedLink link = dialed.get(owner);
        if (link == null && dialed.size() >= tuning.maxPeers) {
            dialed.values().stream()
                    .filter(other -> !other.busy())
                    .findFirst()
                    .ifPresent(idle ->
                            idle.close(Result.failure(Reason.CLOSED, "the link was idle, and made room for another")));
        }
        if (link == null && dialed.size() < tuning.maxPeers) {
            link = new DialedLink(this, owner);
            dialed.put(owner, link);
        }
        return link;
    }

    Result tooManyPeers() {
        return Result.failure(Reason.BUSY, "the bridge already has " + tuning.maxPeers + " peers; raise max-peers");
    }

    @Nullable
    InstalledPath path(String name) {
        return paths.stream().filter(path -> path.name.equals(name)).findFirst().orElse(null);
    }

    /** Runs work that may block on a worker, and then exactly one of the two steps under the lock. */
    <T> void background(Callable<T> work, Consumer<T> then, Consumer<Throwable> otherwise) {
        platform.background(() -> {
            Runnable step;
            try {
                T result = work.call();
                step = () -> then.accept(result);
            } catch (Exception | Error e) {
                step = () -> otherwise.accept(e);
            }
            monitor.run(step);
        });
    }

    boolean healthy() {
        return quarantined == 0;
    }

    void quarantine(String description) {
        quarantined++;
        LOG.error("Quarantined: {}", description);
        monitor.callBack(() -> setup.containment.accept(description));
    }

    void endQuarantine() {
        LOG.warn("A late proof has ended a quarantine");
        if (--quarantined == 0 && whenHealthy != null) {
            platform.background(whenHealthy);
            whenHealthy = null;
        }
    }

    /**
     * Fails all that is in flight, and returns what has yet to settle. The links stay, so that readers can still say that
     * they have stopped.
     */
    List<Operation> beginClose() {
        closing = true;
        Result closed = Result.failure(Reason.CLOSED, "the bridge closed");
        List.copyOf(grants.values()).forEach(grant -> grant.fail(closed));
        List.copyOf(dialed.values()).forEach(link -> link.failOperations(closed));
        List.copyOf(pools).forEach(PoolImpl::beginRetiring);
        var _ = new Retirement(this, "the staging memory", stagings.remove(_ -> true));
        return List.copyOf(draining);
    }

    /** Whether a peer would miss nothing if the links closed now. */
    boolean quiet() {
        return accepted.values().stream().noneMatch(AcceptedLink::hasAdmissions)
                && dialed.values().stream().allMatch(DialedLink::welcomed);
    }

    void closeLinks() {
        Result closed = Result.failure(Reason.CLOSED, "the bridge closed");
        List.copyOf(dialed.values()).forEach(link -> link.close(closed));
        List.copyOf(accepted.values()).forEach(link -> link.close(closed));
    }

    /**
     * What closes the transports, for the caller to run without the lock. While anything is quarantined they stay, so
     * that a late proof can still come and free it.
     */
    Runnable transportCloser() {
        transportsClosed = true;
        List<Transport> started = paths.stream()
                .map(InstalledPath::transport)
                .filter(Objects::nonNull)
                .toList();
        Runnable close = () -> started.forEach(Transport::close);
        if (healthy()) {
            return close;
        }
        whenHealthy = close;
        return () -> {};
    }
}
