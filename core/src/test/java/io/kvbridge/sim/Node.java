package io.kvbridge.sim;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.engine.BridgeImpl;
import io.kvbridge.internal.engine.Engine;
import io.kvbridge.internal.io.Buffers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Monitor;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Setup;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.TransportProvider;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;

/** One process: a real bridge, and the fake platform under it. */
final class Node implements Platform {
    final World world;
    final Address address;
    final Bridge bridge;
    final SimDevice gpuDevice;
    final Gpu gpu;
    final List<SimPool> pools = new ArrayList<>();
    final List<SimSocket> sockets = new ArrayList<>();

    long frozenUntilNanos;
    boolean dead;
    boolean closing;
    /** Whether the process or its own hardware has stalled, so that it cannot be held to any time. */
    boolean excused;

    int containmentCalls;

    private final Arena arena = Arena.ofConfined();
    private final Buffers buffers;
    private final Monitor monitor;
    private final SimDevice host;
    private final Engine engine;
    private final List<String> open = new ArrayList<>();
    private final String name;
    private boolean stopped;

    Node(World world, int port) {
        this.world = world;
        name = "bridge " + port + "." + world.nodes.size();
        address = new Address("simulated", port);
        buffers = new Buffers(arena, world.oneOf(List.of(64, 100, 512)));
        // Callbacks run the moment that the lock is free, so that blocks are reused as early as they ever could be.
        monitor = new Monitor(world::now, () -> {}, Runnable::run);
        host = new SimDevice(this, Device.HOST);
        gpuDevice = new SimDevice(this, "gpu");
        gpu = new OpenGpu(gpuDevice);
        Setup setup = (Setup) world.conditions
                .settings(world)
                .onQuarantine(_ -> containmentCalls++)
                .onRequest(message -> "re: " + message);
        List<TransportProvider> providers = new ArrayList<>();
        if (world.conditions.hasPipe) {
            providers.add(new SimPipes(this));
        }
        if (world.conditions.hasPuller) {
            providers.add(new SimPuller(this));
        }
        engine = new Engine(setup, new Tuning(setup.options, List.of()), this, providers, address);
        bridge = new BridgeImpl(engine, this::stop);
        world.nodes.add(this);
        pools.add(new SimPool(this, false));
        if (world.conditions.gpuPercent > 0) {
            pools.add(new SimPool(this, true));
        }
    }

    boolean usable() {
        return !dead && !closing;
    }

    SimPool somePool() {
        return pools.get(world.chance(world.conditions.gpuPercent) ? 1 : 0);
    }

    /** Notes something that must be closed exactly once, and returns what to run then. */
    Runnable opened(String what) {
        open.add(what);
        AtomicBoolean closed = new AtomicBoolean();
        return () -> {
            world.require(!closed.getAndSet(true), "released twice: " + what);
            open.remove(what);
        };
    }

    List<String> stillOpen() {
        return open;
    }

    long timersDueNanos() {
        return dead || stopped ? Timers.NEVER : Math.max(monitor.nextDueNanos(), frozenUntilNanos);
    }

    void runTimers() {
        monitor.run(monitor.timers()::runDue);
    }

    void close() {
        closing = true;
        world.say(this, "closes");
        bridge.close();
        world.referee.closed(this);
    }

    private void stop() {
        stopped = true;
        List.copyOf(sockets).forEach(SimSocket::shutDown);
        world.runUntil(sockets::isEmpty);
    }

    void freeBuffers() {
        buffers.close();
    }

    @Override
    public Monitor monitor() {
        return monitor;
    }

    @Override
    public Buffers buffers() {
        return buffers;
    }

    @Override
    public RandomGenerator random() {
        return world.random;
    }

    @Override
    public Device host() {
        return host;
    }

    @Override
    public void dial(Address owner, Connection connection) {
        world.soon(
                this,
                () -> monitor.run(() -> {
                    if (!connection.isClosed()) {
                        connect(owner, connection);
                    }
                }));
    }

    private void connect(Address owner, Connection connection) {
        for (Node listener : world.nodes) {
            if (listener.address.equals(owner) && !listener.dead && !listener.stopped) {
                SimSocket dialed = SimSocket.between(this, listener);
                dialed.attach(connection);
                world.soon(listener, () -> listener.accept(dialed.peer));
                return;
            }
        }
        connection.close(Result.failure(Reason.UNREACHABLE, "connection refused"));
    }

    private void accept(SimSocket socket) {
        if (stopped) {
            socket.reset();
        } else {
            monitor.run(() -> socket.attach(engine.accept()));
        }
    }

    @Override
    public void dialAgain(Socket sibling, Connection connection) {
        dial(((SimSocket) sibling).peer.node.address, connection);
    }

    @Override
    public void background(Runnable task) {
        world.after(world.faults.stallOf(this, 1) + world.random.nextLong(20 * World.MICROS), this, task);
    }

    @Override
    public void await(BooleanSupplier done, Runnable block) {
        world.runUntil(done);
        world.require(done.getAsBoolean(), "hang: a caller waits, and nothing is left to happen");
        world.throwIfViolated();
    }

    @Override
    public String toString() {
        return name;
    }
}
