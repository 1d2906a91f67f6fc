package io.kvbridge.internal.engine;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Grant;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Request;
import io.kvbridge.Statistics;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.UnavailableException;
import io.kvbridge.View;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.device.PlaneAt;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.GrantTicket;
import io.kvbridge.internal.value.Limits;
import io.kvbridge.internal.value.Terms;
import io.kvbridge.spi.ForeignReads;
import io.kvbridge.spi.Puller;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** The API's entrance: it checks what callers pass, takes the lock, and starts the operation. */
public final class BridgeImpl implements Bridge, ForeignReads {
    private final Engine engine;
    private final Runnable stopPlatform;
    private final AtomicBoolean closing = new AtomicBoolean();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

    public BridgeImpl(Engine engine, Runnable stopPlatform) {
        this.engine = engine;
        this.stopPlatform = stopPlatform;
    }

    @Override
    public Optional<String> address() {
        return Optional.ofNullable(engine.address).map(Address::toString);
    }

    @Override
    public Pool allocate(int planes, long blockBytes, int blocks) {
        return PoolMaker.allocate(engine, null, planes, blockBytes, blocks);
    }

    @Override
    public Pool allocate(Gpu gpu, int planes, long blockBytes, int blocks) {
        return PoolMaker.allocate(engine, (OpenGpu) Objects.requireNonNull(gpu), planes, blockBytes, blocks);
    }

    @Override
    public Pool adopt(int blocks, List<Plane> planes) {
        return PoolMaker.adopt(
                engine, blocks, planes.stream().map(PlaneAt.class::cast).toList());
    }

    @Override
    public Grant grantRead(Options options, View... parts) {
        return start(() -> GrantOp.start(engine, (Terms) options, false, views(parts)));
    }

    @Override
    public Grant grantWrite(Options options, View... parts) {
        return start(() -> GrantOp.start(engine, (Terms) options, true, views(parts)));
    }

    @Override
    public Transfer open(Ticket ticket, Options options) {
        return start(() -> TransferOp.open(engine, (GrantTicket) ticket, (Terms) options));
    }

    @Override
    public Operation read(Ticket ticket, Options options, View... destinations) {
        return start(() -> TransferOp.whole(engine, (GrantTicket) ticket, (Terms) options, false, views(destinations)));
    }

    @Override
    public Operation write(Ticket ticket, Options options, View... sources) {
        return start(() -> TransferOp.whole(engine, (GrantTicket) ticket, (Terms) options, true, views(sources)));
    }

    @Override
    public Operation copy(Options options, View from, View to) {
        return start(
                () -> LocalCopy.start(engine, (Terms) options, ViewImpl.of(engine, from), ViewImpl.of(engine, to)));
    }

    @Override
    public Request request(String address, String message, Options options) {
        Address owner = Address.parse(address);
        Limits.text(message, Limits.MESSAGE_BYTES, "a request");
        return start(() -> RequestOp.start(engine, owner, message, (Terms) options));
    }

    @Override
    public Puller puller(String path) throws IOException {
        if (!engine.setup.paths.allows(path)) {
            throw new UnavailableException("this bridge's settings do not allow the path " + path);
        }
        CompletableFuture<InstalledPath> tried = new CompletableFuture<>();
        start(() -> {
            InstalledPath installed = installed(path);
            installed.whenTried(() -> tried.complete(installed));
            return installed;
        });
        InstalledPath installed = tried.join();
        if (engine.monitor.call(installed::transport) instanceof Puller puller) {
            return puller;
        }
        throw new UnavailableException(engine.monitor.call(installed::failure));
    }

    @Override
    public Operation read(String path, Options options, View destination, Read read) {
        return start(() ->
                ForeignRead.start(engine, installed(path), (Terms) options, ViewImpl.of(engine, destination), read));
    }

    private InstalledPath installed(String path) {
        InstalledPath installed = engine.path(path);
        if (installed == null) {
            throw new IllegalArgumentException("this bridge's settings do not allow the path " + path);
        }
        return installed;
    }

    private <T> T start(Supplier<T> operation) {
        return engine.monitor.call(() -> {
            engine.requireOpen();
            return operation.get();
        });
    }

    private List<ViewImpl> views(View... views) {
        return Arrays.stream(views).map(view -> ViewImpl.of(engine, view)).toList();
    }

    @Override
    public boolean healthy() {
        return engine.monitor.call(engine::healthy);
    }

    @Override
    public Statistics statistics() {
        return new StatisticsImpl(engine);
    }

    @Override
    public String dump() {
        return engine.monitor.call(() -> Dump.of(engine));
    }

    @Override
    public void close() {
        if (closing.compareAndSet(false, true)) {
            try {
                engine.monitor.call(engine::beginClose).forEach(BridgeImpl::awaitOrQuarantine);
                Farewell.await(engine);
                engine.monitor.run(engine::closeLinks);
                stopPlatform.run();
                engine.monitor.call(engine::transportCloser).run();
            } finally {
                closed.complete(true);
            }
        }
        closed.join();
    }

    private static void awaitOrQuarantine(Operation draining) {
        try {
            draining.await();
        } catch (QuarantinedException reported) {
            // The hook has heard, and the memory stays mapped.
        }
    }

    @Override
    public String toString() {
        return "Bridge[" + address().orElse("not listening") + "]";
    }
}
