package io.kvbridge.internal.net;

import io.kvbridge.Reason;
import io.kvbridge.internal.device.HostDevice;
import io.kvbridge.internal.io.Buffers;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Monitor;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.io.Socket;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.spi.Device;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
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
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A bridge's threads and sockets. The first loop has the control connections and timers, and the rest bulk data. */
public final class NioPlatform implements Platform {
    private static final Logger LOG = LoggerFactory.getLogger(NioPlatform.class);
    private static final int WORKERS = 4;
    private static final long IDLE_WORKER_SECONDS = 60;

    private final long originNanos = System.nanoTime();
    private final SecureRandom random = new SecureRandom();
    private final List<IoLoop> loops = new ArrayList<>();
    private final AtomicInteger nextBulkLoop = new AtomicInteger();
    private final Monitor monitor;

    @SuppressWarnings("MustBeClosedChecker") // stop() closes it
    private final Buffers buffers = new Buffers(Arena.ofShared(), Buffers.DEFAULT_BYTES);

    private final ThreadPoolExecutor workers = pool("kvbridge-worker-", WORKERS);
    private final ThreadPoolExecutor copiers;
    private final Device host;

    public NioPlatform(Tuning tuning, @Nullable Executor callbacks) throws IOException {
        long origin = originNanos;
        LongSupplier clock = () -> System.nanoTime() - origin;
        List<IoLoop> all = loops;
        monitor = new Monitor(
                clock,
                () -> all.getFirst().timersChanged(),
                callbacks == null ? Thread::startVirtualThread : callbacks);
        copiers = pool("kvbridge-copy-", Math.max(2, tuning.ioThreads));
        host = new HostDevice(copiers);
        for (int index = 0; index < tuning.ioThreads; index++) {
            loops.add(new IoLoop(monitor, clock, index, tuning.spinNanos));
        }
        loops.forEach(IoLoop::start);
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
    public Buffers buffers() {
        return buffers;
    }

    @Override
    public RandomGenerator random() {
        return random;
    }

    @Override
    public Device host() {
        return host;
    }

    /** Accepts connections on a bound channel, which it closes when it stops. */
    public void listen(ServerSocketChannel server, Supplier<Connection> reception) throws IOException {
        new Listener(this, server, reception).watch(controlLoop());
    }

    @Override
    public void dial(Address address, Connection connection) {
        background(() -> {
            try {
                InetSocketAddress resolved = address.resolve();
                monitor.run(() -> connect(resolved, connection));
            } catch (UnknownHostException e) {
                monitor.run(
                        () -> connection.close(Result.failure(Reason.UNREACHABLE, "unknown host " + e.getMessage())));
            }
        });
    }

    @Override
    public void dialAgain(Socket sibling, Connection connection) {
        monitor.run(() -> connect(((NioSocket) sibling).peer(), connection));
    }

    private void connect(InetSocketAddress address, Connection connection) {
        if (connection.isClosed()) {
            return;
        }
        try {
            new NioSocket(this, SocketChannel.open(), address, connection).dial();
        } catch (IOException e) {
            connection.close(Result.failure(Reason.UNREACHABLE, Result.describe(e)));
        }
    }

    @Override
    public void background(Runnable task) {
        workers.execute(task);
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

    /** Closes every socket and ends the threads, waiting at most this long for each kind. */
    public void stop(long patienceNanos) {
        boolean interrupted = Thread.interrupted();
        try {
            boolean stopped = true;
            for (IoLoop loop : loops) {
                stopped &= loop.stop(patienceNanos);
            }
            if (stopped) {
                buffers.close();
            }
            for (ThreadPoolExecutor pool : List.of(workers, copiers)) {
                pool.shutdown();
                if (!pool.awaitTermination(patienceNanos, TimeUnit.NANOSECONDS)) {
                    LOG.warn("A worker of the closed bridge is still inside a call");
                }
            }
        } catch (InterruptedException e) {
            interrupted = true;
            loops.forEach(IoLoop::askToStop);
            workers.shutdown();
            copiers.shutdown();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
