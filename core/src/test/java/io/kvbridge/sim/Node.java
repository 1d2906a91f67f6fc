package io.kvbridge.sim;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.bridge.BridgeImpl;
import io.kvbridge.internal.device.OpenGpu;
import io.kvbridge.internal.io.Buffers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.TransportProvider;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** One process: a real bridge, and the fake platform under it. */
final class Node implements Platform {
    /** How long a loop that finds no heap pauses. */
    static final long SHORTAGE_PAUSE_NANOS = 5 * World.MILLIS;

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

    /** Whether a shortage may have put off its steps or its callbacks. */
    boolean lags;

    long heapFullUntilNanos;
    int containmentCalls;

    private final Arena arena = Arena.ofConfined();
    private final Buffers buffers;
    private final Monitor monitor;
    private final Workers workers;
    private final SimDevice host;
    private final Supplier<Connection> newConnection;
    private final List<String> open = new ArrayList<>();
    private final Set<Connection> dialed = new HashSet<>();
    private final String name;
    private boolean disconnected;
    private boolean stopped;
    private boolean ending;
    private long timersPausedUntilNanos;

    Node(World world, int port) {
        this.world = world;
        name = "bridge " + port + "." + world.nodes.size();
        address = new Address("simulated", port);
        buffers = new Buffers(arena, world.oneOf(List.of(64, 100, 512)));
        // Callbacks run the moment that the lock is free, so that blocks are reused as early as they ever could be.
        monitor = new Monitor(world::now, this::hasHeap, () -> hasHeap() ? 1L << 30 : 0, () -> {}, this::callBack);
        workers = new Workers(monitor, this::background, this::background);
        host = new SimDevice(this, Device.HOST);
        gpuDevice = new SimDevice(this, "gpu");
        gpu = new OpenGpu(gpuDevice);
        SettingsImpl setup = (SettingsImpl)
                world.conditions.settings(world).onQuarantine(_ -> contain()).onRequest(message -> "re: " + message);
        List<TransportProvider> providers = new ArrayList<>();
        if (world.conditions.hasPipe) {
            providers.add(new SimPipes(this));
        }
        if (world.conditions.hasPuller) {
            providers.add(new SimPuller(this));
        }
        BridgeImpl started =
                new BridgeImpl(setup, new Tuning(setup.options, List.of()), this, providers, List.of(address), null);
        bridge = started;
        newConnection = started::accept;
        world.nodes.add(this);
        pools.add(new SimPool(this, false));
        if (world.conditions.gpuPercent > 0) {
            pools.add(new SimPool(this, true));
        }
    }

    boolean usable() {
        return !dead && !closing && !monitor.hasStopped();
    }

    boolean hasHeap() {
        return world.now() >= heapFullUntilNanos;
    }

    private void callBack(Runnable callback) {
        if (world.shortages.strikes(10, "the hand-off of a callback")) {
            lags = true;
            excused = true;
            throw new Shortages.Injected("a hand-off");
        }
        callback.run();
    }

    private void contain() {
        containmentCalls++;
        if (monitor.hasStopped()) {
            world.reach(Reached.BRIDGE_STOPPED);
            mustEnd();
        }
    }

    /** Has the process ended after a while, as its containment hook would. */
    void mustEnd() {
        excused = true;
        lags = true;
        if (!ending) {
            ending = true;
            world.after(3 * Conditions.DRAIN_NANOS, null, () -> world.faults.endProcess(this));
        }
    }

    SimPool somePool() {
        return pools.get(world.chance(world.conditions.gpuPercent) ? 1 : 0);
    }

    /** Notes something that must be closed exactly once, and returns what to run then. */
    Runnable opened(String what) {
        open.add(what);
        AtomicBoolean closed = new AtomicBoolean();
        return () -> {
            world.shortages.maybeThrow(what.equals("a session") ? 0 : 20, "closing " + what);
            world.require(!closed.getAndSet(true), "released twice: " + what);
            open.remove(what);
        };
    }

    List<String> stillOpen() {
        return open;
    }

    long timersDueNanos() {
        return dead || stopped
                ? Timers.NEVER
                : Math.max(monitor.nextDueNanos(), Math.max(frozenUntilNanos, timersPausedUntilNanos));
    }

    void runTimers() {
        if (monitor.heapReady()) {
            monitor.runDue();
        } else {
            timersPausedUntilNanos = world.now() + SHORTAGE_PAUSE_NANOS;
        }
    }

    void close() {
        closing = true;
        world.say(this, "closes");
        while (!tryClose()) {
            AtomicBoolean later = new AtomicBoolean();
            world.after(SHORTAGE_PAUSE_NANOS, null, () -> later.set(true));
            world.runUntil(later::get);
        }
        world.referee.closed(this);
    }

    private boolean tryClose() {
        try {
            bridge.close();
            return true;
        } catch (OutOfMemoryError heapFull) {
            return false;
        }
    }

    @Override
    public void disconnect() {
        disconnected = true;
        List.copyOf(sockets).forEach(SimSocket::shutDown);
    }

    @Override
    public void stop(long patienceNanos) {
        disconnect();
        world.runUntil(sockets::isEmpty);
        stopped = true;
    }

    void freeBuffers() {
        buffers.close();
    }

    @Override
    public Monitor monitor() {
        return monitor;
    }

    Buffers buffers() {
        return buffers;
    }

    @Override
    public Workers workers() {
        return workers;
    }

    @Override
    public RandomGenerator random() {
        world.shortages.maybeThrow(2, "random");
        return world.random;
    }

    @Override
    public Device host() {
        return host;
    }

    @Override
    public void dial(Address owner, Connection connection) {
        world.shortages.around(15, "dial", () -> world.soon(this, () -> connect(owner, connection)));
    }

    private void connect(Address owner, Connection connection) {
        if (connection.isClosed() || !dialed.add(connection)) {
            return;
        }
        for (Node listener : world.nodes) {
            if (listener.address.equals(owner) && !listener.dead && !listener.disconnected && !disconnected) {
                SimSocket socket = SimSocket.between(this, listener);
                socket.attach(connection);
                world.soon(listener, () -> listener.accept(socket.peer));
                return;
            }
        }
        connection.close(Result.failure(Reason.UNREACHABLE, "connection refused"));
    }

    private void accept(SimSocket socket) {
        if (disconnected || !hasHeap() || world.shortages.strikes(10, "accept")) {
            socket.reset();
        } else {
            socket.attach(newConnection.get());
        }
    }

    @Override
    public void dialAgain(Socket sibling, Connection connection) {
        dial(((SimSocket) sibling).peer.node.address, connection);
    }

    private void background(Runnable task) {
        world.shortages.around(
                15,
                "the hand-off to a worker",
                () -> world.after(
                        world.faults.stallOf(this, 1) + world.random.nextLong(20 * World.MICROS), this, task));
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
