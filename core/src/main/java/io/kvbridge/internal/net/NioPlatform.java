package io.kvbridge.internal.net;

import io.kvbridge.Reason;
import io.kvbridge.internal.device.HostDevice;
import io.kvbridge.internal.device.NicNode;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.lock.HeapReserve;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import io.kvbridge.internal.lock.Retries;
import io.kvbridge.internal.lock.Workers;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * A bridge's threads and sockets. The first loop has the control connections and timers, and the rest bulk data.
 */
public final class NioPlatform implements Platform {
    private static final int SET_UP_THREADS = 4;
    private static final int CLEAN_UP_THREADS = 2;

    /** A name look-up can block for many seconds, so look-ups share their threads with nothing else. */
    private static final int LOOK_UP_THREADS = 16;

    private static final long IDLE_WORKER_SECONDS = 60;

    /** The sockets of all loops. No loop ends while there is one. */
    final AtomicInteger openSockets = new AtomicInteger();

    private final SecureRandom random = seededRandom();
    private final List<IoLoop> loops = new ArrayList<>();
    private final AtomicInteger nextBulkLoop = new AtomicInteger();
    private final ThreadPoolExecutor setUp = pool("kvbridge-worker-", SET_UP_THREADS);
    private final ThreadPoolExecutor cleanUp = pool("kvbridge-clean-up-", CLEAN_UP_THREADS);
    private final ThreadPoolExecutor lookUps = pool("kvbridge-look-up-", LOOK_UP_THREADS);
    private final ThreadPoolExecutor copiers;
    private final Monitor monitor;
    private final Workers workers;
    private final Device host;

    private NioPlatform(
            Tuning tuning, int numaNode, boolean sharesMemory, LongSupplier clock, @Nullable Executor callbacks) {
        List<IoLoop> all = loops;
        monitor = new Monitor(
                clock,
                HeapReserve::available,
                HeapReserve::freeBytes,
                () -> all.getFirst().timersChanged(),
                callbacks == null ? defaultCallbacks() : callbacks);
        workers = new Workers(monitor, setUp, cleanUp);
        copiers = pool("kvbridge-copy-", Math.max(2, tuning.ioThreads));
        host = new HostDevice(copiers, numaNode, sharesMemory);
    }

    /** Starts the I/O threads. If that fails, it leaves nothing behind. */
    public static NioPlatform start(Tuning tuning, boolean sharesMemory, @Nullable Executor callbacks)
            throws IOException {
        long originNanos = System.nanoTime();
        LongSupplier clock = () -> System.nanoTime() - originNanos;
        int numaNode = tuning.numaNic.isEmpty() ? tuning.numaNode : NicNode.of(Path.of("/sys/class"), tuning.numaNic);
        NioPlatform platform = new NioPlatform(tuning, numaNode, sharesMemory, clock, callbacks);
        try {
            for (int index = 0; index < tuning.ioThreads; index++) {
                platform.loops.add(new IoLoop(platform.monitor, clock, platform.openSockets, index, tuning.spinNanos));
            }
            platform.loops.forEach(IoLoop::start);
            return platform;
        } catch (Throwable e) {
            platform.stop(TimeUnit.SECONDS.toNanos(1));
            throw e;
        }
    }

    private static Executor defaultCallbacks() {
        return new CallbackThreads(
                Thread::startVirtualThread,
                task -> Thread.ofPlatform().name("kvbridge-callback").daemon().start(task));
    }

    /** The default generator reads a device for each value. This one asks the system only for its seed. */
    private static SecureRandom seededRandom() {
        try {
            SecureRandom generator = SecureRandom.getInstance("DRBG");
            generator.nextLong();
            return generator;
        } catch (NoSuchAlgorithmException e) {
            return new SecureRandom();
        }
    }

    private static ThreadPoolExecutor pool(String name, int threads) {
        var factory = Thread.ofPlatform().name(name, 0).daemon().factory();
        // A proof that comes after the bridge has closed still frees its memory, on a thread of its own.
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                IDLE_WORKER_SECONDS,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                factory,
                (task, _) -> factory.newThread(task).start());
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    @Override
    public Monitor monitor() {
        return monitor;
    }

    @Override
    public Workers workers() {
        return workers;
    }

    @Override
    public RandomGenerator random() {
        return random;
    }

    @Override
    public Device host() {
        return host;
    }

    /** Accepts connections on a bound channel, which it closes when it disconnects. */
    public void listen(ServerSocketChannel server, Supplier<Connection> newConnection) throws IOException {
        new Listener(this, server, newConnection).watch(controlLoop());
    }

    @Override
    public void dial(Address address, Connection connection) {
        InetAddress literal = address.literal();
        if (literal != null) {
            new NioSocket(this, new InetSocketAddress(literal, address.port()), connection, null).start();
        } else {
            lookUps.execute(() -> lookUpAndDial(address, connection));
        }
    }

    private void lookUpAndDial(Address address, Connection connection) {
        try {
            if (!connection.isClosed()) {
                new NioSocket(this, address.resolve(), connection, null).start();
            }
        } catch (UnknownHostException e) {
            Retries.insist(
                    () -> connection.close(Result.failure(Reason.UNREACHABLE, "unknown host " + e.getMessage())));
        } catch (Throwable e) {
            connection.fail(e);
        }
    }

    @Override
    public void dialAgain(Socket sibling, Connection connection) {
        new NioSocket(this, ((NioSocket) sibling).peer(), connection, null).start();
    }

    @Override
    public void await(BooleanSupplier done, Runnable block) {
        controlLoop().await(done, block);
    }

    IoLoop controlLoop() {
        return loops.getFirst();
    }

    IoLoop bulkLoop() {
        return loops.get(loops.size() == 1 ? 0 : 1 + Math.floorMod(nextBulkLoop.getAndIncrement(), loops.size() - 1));
    }

    @Override
    public void disconnect() {
        loops.forEach(IoLoop::disconnect);
    }

    @Override
    public void stop(long patienceNanos) {
        boolean interrupted = Thread.interrupted();
        // Nothing waits for a look-up: it touches no memory, and its socket is never opened.
        lookUps.shutdown();
        loops.forEach(IoLoop::askToStop);
        try {
            boolean stopped = true;
            for (IoLoop loop : loops) {
                stopped &= loop.stop(patienceNanos);
            }
            if (stopped) {
                loops.forEach(IoLoop::free);
            }
            for (ThreadPoolExecutor pool : List.of(setUp, cleanUp, copiers)) {
                pool.shutdown();
                if (!pool.awaitTermination(patienceNanos, TimeUnit.NANOSECONDS)) {
                    Log.warn("A worker of the closed bridge is still inside a call");
                }
            }
        } catch (InterruptedException e) {
            stop(patienceNanos);
            interrupted = true;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
