package io.kvbridge.conformance.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Options;
import io.kvbridge.Pool;
import io.kvbridge.Settings;
import io.kvbridge.spi.Instrumented;
import io.kvbridge.spi.Transport;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Starts a bridge with the suite's valve, injector and hooks attached. */
final class BridgeHandleImpl implements WorkerApi.BridgeHandle {
    private final ValveImpl valve = new ValveImpl();
    private final AtomicInteger hookCalls = new AtomicInteger();
    private final InjectorImpl injector;
    private final Bridge bridge;
    private final @Nullable Gpu gpu;
    private final BlockContents contents;
    private volatile @Nullable TrafficImpl traffic;

    BridgeHandleImpl(
            Settings given,
            @Nullable Gpu gpu,
            BlockContents contents,
            Runnable onQuarantine,
            boolean valved,
            boolean injectable)
            throws IOException {
        this.gpu = gpu;
        this.contents = contents;
        UnaryOperator<Transport> addValve = valved ? valve::wrap : UnaryOperator.identity();
        injector = new InjectorImpl(addValve);
        Settings settings = given.onRequest(
                        request -> Objects.requireNonNull(traffic).answer(request))
                .onQuarantine(_ -> {
                    hookCalls.incrementAndGet();
                    onQuarantine.run();
                });
        settings = ((Instrumented) settings).wrapTransports(injectable ? injector::wrap : addValve);
        bridge = Bridge.start(settings);
    }

    @Override
    public Bridge bridge() {
        return bridge;
    }

    @Override
    public Pool allocate(int planes, long blockBytes, int blocks) {
        return gpu == null
                ? bridge.allocate(planes, blockBytes, blocks)
                : bridge.allocate(gpu, planes, blockBytes, blocks);
    }

    @Override
    public Pool adopt(Pool other) {
        return bridge.adopt(other.blockCount(), other.planes());
    }

    @Override
    public Valve valve() {
        return valve;
    }

    @Override
    public int hookCalls() {
        return hookCalls.get();
    }

    @Override
    public Injector injector() {
        return injector;
    }

    @Override
    public boolean stopped() {
        if (hookCalls.get() == 0 && bridge.healthy()) {
            return false;
        }
        try {
            bridge.request(bridge.address().orElseThrow(), "", Options.defaults())
                    .cancel();
            return false;
        } catch (IllegalStateException _) {
            return true;
        }
    }

    @Override
    public Traffic startTraffic(boolean source, Duration deadline, long seed) {
        TrafficImpl started = new TrafficImpl(this, contents, source, deadline, seed);
        traffic = started;
        return started;
    }
}
