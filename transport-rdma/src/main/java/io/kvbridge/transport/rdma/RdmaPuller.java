package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.transport.rdma.verbs.Verbs;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One bridge's devices, registrations, sessions and two threads. */
final class RdmaPuller implements Puller {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaPuller.class);
    private static final long CLOSE_NANOS = TimeUnit.SECONDS.toNanos(4);

    private final Verbs verbs;
    private final Fabric fabric;
    private final Registrar registrar;
    private final RdmaSession.Shared shared;
    private final List<Thread> threads;

    /** Shared by the calls that use the devices, so that closing does not free them underneath one. */
    private final ReadWriteLock devices = new ReentrantReadWriteLock();

    private final AtomicBoolean closed = new AtomicBoolean();

    private interface DeviceCall<T> {
        T call() throws IOException;
    }

    private RdmaPuller(Verbs verbs, Fabric fabric, RdmaOptions options) throws IOException {
        this.verbs = verbs;
        this.fabric = fabric;
        registrar = new Registrar(fabric.nics(), options, verbs.hasDmaBuf());
        IoThread io = new IoThread(fabric.nics(), options.spinNanos);
        try {
            shared = new RdmaSession.Shared(options, io, new Keeper(fabric), new LinkHistory());
        } catch (IOException e) {
            io.mailbox.finish();
            throw e;
        }
        threads = List.of(
                Thread.ofPlatform().daemon().name("kvbridge-rdma-io").start(io),
                Thread.ofPlatform().daemon().name("kvbridge-rdma-keeper").start(shared.keeper()));
    }

    static RdmaPuller start(RdmaOptions options) throws IOException {
        Verbs verbs = Verbs.load();
        Fabric fabric = new Fabric(verbs, options);
        try {
            fabric.survey().requireRails();
            return new RdmaPuller(verbs, fabric, options);
        } catch (IOException e) {
            fabric.close();
            throw e;
        }
    }

    @Override
    public String description() {
        try {
            return whileOpen(fabric::description);
        } catch (IOException e) {
            return String.valueOf(e.getMessage());
        }
    }

    @Override
    public boolean simulated() {
        return verbs.simulated();
    }

    @Override
    public long minRunBytes() {
        return shared.options().minRunBytes;
    }

    @Override
    public Registration register(Memory memory) throws IOException {
        return whileOpen(() -> registrar.register(memory));
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) throws IOException {
        return whileOpen(() -> {
            RdmaSession session = new RdmaSession(shared, fabric.survey().requireRails(), reads, broken);
            shared.keeper().sessions().add(session);
            try {
                session.create();
                return session;
            } catch (IOException | RuntimeException e) {
                session.close(() -> {});
                throw e;
            }
        });
    }

    /** Queue pairs go first, then completion queues, the threads, regions and devices. What follows a stuck step is leaked. */
    @Override
    public void close() {
        if (!closed.compareAndSet(false, true)) {
            return;
        }
        long deadline = System.nanoTime() + CLOSE_NANOS;
        boolean idle = within(deadline, nanos -> devices.writeLock().tryLock(nanos, TimeUnit.NANOSECONDS));
        if (idle) {
            devices.writeLock().unlock();
        }
        List<RdmaSession> sessions = List.copyOf(shared.keeper().sessions());
        sessions.forEach(session -> session.close(() -> {}));
        for (RdmaSession session : sessions) {
            idle &= within(deadline, session::awaitDestroyed);
        }
        shared.io().mailbox.close();
        shared.keeper().mailbox.close();
        for (Thread thread : threads) {
            idle &= within(deadline + CLOSE_NANOS / 4, nanos -> thread.join(Duration.ofNanos(nanos)));
        }
        if (idle) {
            registrar.close();
            fabric.close();
        } else {
            LOG.warn("The RDMA devices stay open, because not all work on them is proven to have stopped");
        }
    }

    private <T> T whileOpen(DeviceCall<T> call) throws IOException {
        devices.readLock().lock();
        try {
            if (closed.get()) {
                throw new IOException("the rdma path is closed");
            }
            return call.call();
        } finally {
            devices.readLock().unlock();
        }
    }

    private interface Wait {
        boolean await(long nanos) throws InterruptedException;
    }

    /** An interrupt is kept for the caller, and does not cut the wait short. */
    private static boolean within(long deadline, Wait wait) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return wait.await(deadline - System.nanoTime());
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
