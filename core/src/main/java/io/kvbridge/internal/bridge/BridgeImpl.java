package io.kvbridge.internal.bridge;

import io.kvbridge.Bridge;
import io.kvbridge.Call;
import io.kvbridge.Gpu;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.Request;
import io.kvbridge.Service;
import io.kvbridge.Statistics;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.UnavailableException;
import io.kvbridge.View;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.device.PlaneAt;
import io.kvbridge.internal.holder.DialedLinks;
import io.kvbridge.internal.holder.RequestOp;
import io.kvbridge.internal.holder.TransferOp;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.io.TlsContext;
import io.kvbridge.internal.local.ForeignRead;
import io.kvbridge.internal.local.LocalCopy;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.memory.PoolMaker;
import io.kvbridge.internal.memory.Pools;
import io.kvbridge.internal.memory.ViewImpl;
import io.kvbridge.internal.observe.Outline;
import io.kvbridge.internal.op.Operations;
import io.kvbridge.internal.op.OptionWarnings;
import io.kvbridge.internal.owner.AcceptedLinks;
import io.kvbridge.internal.owner.Grants;
import io.kvbridge.internal.owner.PendingHandshakes;
import io.kvbridge.internal.owner.Services;
import io.kvbridge.internal.route.InstalledPath;
import io.kvbridge.internal.route.InstalledPaths;
import io.kvbridge.internal.route.Link;
import io.kvbridge.internal.route.LinkServices;
import io.kvbridge.internal.route.Route;
import io.kvbridge.internal.route.pipe.PipeRoute;
import io.kvbridge.internal.route.pull.PullRoute;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.OptionsImpl;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Transport;
import io.kvbridge.spi.TransportProvider;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Puts a bridge's parts together, and is the entrance of its API. Arguments are checked before the lock is
 * taken, because anything unexpected under the lock stops the bridge.
 */
public final class BridgeImpl implements Bridge, ForeignReads {
    private final @Nullable Address address;
    private final Tuning tuning;
    private final Monitor monitor;
    private final Operations operations;
    private final OptionWarnings warnings;
    private final Pools pools;
    private final InstalledPaths paths;
    private final Grants grants;
    private final Services services;
    private final AcceptedLinks accepted;
    private final PendingHandshakes handshakes;
    private final DialedLinks dialed;
    private final Shutdown shutdown;

    /**
     * Makes a bridge on a platform.
     *
     * @param installed every provider, whether the settings allow it or not
     * @param addresses where peers reach it; tickets carry the first, and there is none if it does not listen
     */
    public BridgeImpl(
            SettingsImpl settings,
            Tuning tuning,
            Platform platform,
            List<TransportProvider> installed,
            List<Address> addresses,
            @Nullable TlsContext tls) {
        address = addresses.isEmpty() ? null : addresses.getFirst();
        this.tuning = tuning;
        monitor = platform.monitor();
        warnings = new OptionWarnings(
                installed.stream().map(TransportProvider::path).toList());
        warnings.checkNames(settings.paths);
        operations = new Operations(monitor, settings, platform, platform::disconnect);
        pools = new Pools(operations, platform.workers(), platform.host(), platform.random(), tuning);
        paths = new InstalledPaths(monitor, platform.workers(), settings, Startup.allowed(settings, installed));
        LinkServices links = new LinkServices(
                platform,
                new Handshake.Key(settings.secret),
                tls,
                addresses,
                settings,
                tuning,
                pools,
                paths,
                BridgeImpl::newRoute);
        grants = new Grants(operations, address, platform.random());
        services = new Services(settings.handler);
        accepted = new AcceptedLinks(links, operations, grants, services);
        handshakes = new PendingHandshakes(accepted);
        dialed = new DialedLinks(links, operations, warnings);
        shutdown = new Shutdown(links, operations, dialed, accepted);
        operations.series.sweepEvery(tuning.seriesExpiryNanos, monitor.timers(), this::linkedPeers);
    }

    private Set<String> linkedPeers() {
        Set<String> peers = new HashSet<>(dialed.peers());
        peers.addAll(accepted.hosts());
        return peers;
    }

    private static Route newRoute(Link link, InstalledPath path, Transport transport, boolean holderReads) {
        return transport instanceof Puller puller
                ? new PullRoute(link, path, puller, holderReads)
                : new PipeRoute(link, path, (PipeTransport) transport);
    }

    /** The connection for a socket that has just been accepted. */
    public Connection accept() {
        return handshakes.accept();
    }

    @Override
    public Optional<String> address() {
        return Optional.ofNullable(address).map(Address::toString);
    }

    @Override
    public Pool allocate(int planes, long blockBytes, int blocks) {
        return PoolMaker.allocate(pools, null, planes, blockBytes, blocks);
    }

    @Override
    public Pool allocate(Gpu gpu, int planes, long blockBytes, int blocks) {
        return PoolMaker.allocate(pools, (OpenGpu) Objects.requireNonNull(gpu), planes, blockBytes, blocks);
    }

    @Override
    public Pool allocatePinned(Gpu gpu, int planes, long blockBytes, int blocks) {
        return PoolMaker.allocatePinned(pools, (OpenGpu) Objects.requireNonNull(gpu), planes, blockBytes, blocks);
    }

    @Override
    public Pool adopt(int blocks, List<Plane> planes) {
        return PoolMaker.adopt(
                pools, blocks, planes.stream().map(PlaneAt.class::cast).toList());
    }

    @Override
    public Grant grantRead(Options options, View... parts) {
        return grants.start(warnings.check(options, OptionWarnings.Use.READ_GRANT), false, views(parts));
    }

    @Override
    public Grant grantWrite(Options options, View... parts) {
        return grants.start(warnings.check(options, OptionWarnings.Use.WRITE_GRANT), true, views(parts));
    }

    @Override
    public Transfer open(Ticket ticket, Options options) {
        return transfer(ticket, options).open();
    }

    @Override
    public Operation read(Ticket ticket, Options options, View... destinations) {
        return transfer(ticket, options).copyWhole(false, views(destinations));
    }

    @Override
    public Operation write(Ticket ticket, Options options, View... sources) {
        return transfer(ticket, options).copyWhole(true, views(sources));
    }

    private TransferOp transfer(Ticket ticket, Options options) {
        return new TransferOp(
                dialed,
                (GrantTicket) Objects.requireNonNull(ticket),
                warnings.check(options, OptionWarnings.Use.TRANSFER));
    }

    @Override
    public Operation copy(Options options, View from, View to) {
        return LocalCopy.start(
                operations,
                warnings.check(options, OptionWarnings.Use.LOCAL_COPY),
                ViewImpl.of(pools, from),
                ViewImpl.of(pools, to));
    }

    @Override
    public Request request(String owner, String message, Options options) {
        return RequestOp.start(
                dialed,
                Address.parse(owner),
                null,
                message.getBytes(StandardCharsets.UTF_8),
                warnings.check(options, OptionWarnings.Use.REQUEST));
    }

    @Override
    public Request request(String owner, String service, byte[] message, Options options) {
        Limits.text(service, Limits.NAME_BYTES, "a service's name");
        return RequestOp.start(
                dialed,
                Address.parse(owner),
                service,
                message.clone(),
                warnings.check(options, OptionWarnings.Use.REQUEST));
    }

    @Override
    public Service serve(String name, Function<Call, CompletionStage<byte[]>> handler) {
        if (address == null) {
            throw new IllegalStateException("a bridge must listen in order to serve; see Settings.listen");
        }
        return services.add(name, handler);
    }

    @Override
    public Puller puller(String name) throws IOException {
        InstalledPath path = paths.named(name);
        if (path == null) {
            throw new UnavailableException("this bridge's settings do not allow the path " + name);
        }
        AtomicBoolean tried = new AtomicBoolean();
        operations.start(() -> {
            path.whenTried(() -> tried.set(true));
            return path;
        });
        boolean interrupted = false;
        while (!operations.waitFor(tried::get, Limits.TIMEOUT.toNanos()) && !monitor.hasStopped()) {
            interrupted |= Thread.interrupted();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        if (monitor.<@Nullable Transport>read(path::transport) instanceof Puller puller) {
            return puller;
        }
        throw new UnavailableException(monitor.call(path::failure));
    }

    @Override
    public Operation read(String name, Options options, View destination, Read read) {
        InstalledPath path = paths.named(name);
        if (path == null) {
            throw new IllegalArgumentException("this bridge's settings do not allow the path " + name);
        }
        return ForeignRead.start(
                operations,
                tuning,
                path,
                (OptionsImpl) Objects.requireNonNull(options),
                ViewImpl.of(pools, destination),
                read);
    }

    private List<ViewImpl> views(View... views) {
        List<ViewImpl> own = new ArrayList<>(views.length);
        for (View view : views) {
            own.add(ViewImpl.of(pools, view));
        }
        return own;
    }

    @Override
    public boolean healthy() {
        return operations.healthy();
    }

    @Override
    public Statistics statistics() {
        return new StatisticsImpl(monitor, operations, pools, dialed, accepted);
    }

    @Override
    public String dump() {
        return monitor.read(() -> {
            Outline out = new Outline();
            String health = monitor.hasStopped()
                    ? "UNHEALTHY: stopped after an internal failure"
                    : healthy() ? "healthy" : "UNHEALTHY: something is quarantined";
            out.line(
                    0,
                    (address == null ? "a bridge that does not listen" : "the bridge at " + address)
                            + (operations.closing() ? ", closed, " : ", ")
                            + health);
            pools.describe(out);
            dialed.describe(out);
            accepted.describe(out);
            return out.toString();
        });
    }

    @Override
    public boolean drain(Duration timeout) {
        long nanos = Math.clamp(TimeUnit.NANOSECONDS.convert(timeout), 0, Limits.TIMEOUT.toNanos());
        return operations.waitFor(() -> operations.allSettled() && !accepted.anyUnanswered(), nanos);
    }

    @Override
    public void close() {
        shutdown.run();
    }

    @Override
    public String toString() {
        return "Bridge[" + address().orElse("not listening") + "]";
    }
}
