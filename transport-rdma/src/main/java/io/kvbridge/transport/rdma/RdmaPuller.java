package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.TaskThread;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.Verbs;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One bridge's devices, registrations, sessions and threads. */
final class RdmaPuller implements Puller {
    private static final Shortage.Step<RdmaPuller, RuntimeException> FREE = RdmaPuller::free;
    private static final Logger LOG = LoggerFactory.getLogger(RdmaPuller.class);
    private static final long CLOSE_NANOS = TimeUnit.SECONDS.toNanos(4);

    private final Verbs verbs;
    private final Fabric fabric;
    private final Registrar registrar;
    private final RdmaSession.Shared shared;
    private final List<Thread> ioThreads;
    private final Thread eventThread;

    /** Shared by the calls that use the devices, so that closing does not free them underneath one. */
    private final ReadWriteLock devices = new ReentrantReadWriteLock();

    private volatile boolean closed;
    private boolean freed;

    private interface DeviceCall<T> {
        T call() throws IOException;
    }

    RdmaPuller(Verbs verbs, RdmaOptions options) throws IOException {
        this.verbs = verbs;
        List<IoThread> io = new ArrayList<>();
        fabric = new Fabric(verbs, options);
        EventThread events = null;
        try {
            registrar = new Registrar(fabric.nics(), options, verbs.hasDmaBuf());
            for (List<Nic> nics : IoThread.group(fabric.nics(), options.ioThreads)) {
                Shortage.add(io, new IoThread(nics, options.spinNanos));
            }
            events = new EventThread(fabric);
            shared = new RdmaSession.Shared(
                    options, io, events, new TaskThread("kvbridge-rdma-connect"), new RailPairHistory());
            ioThreads = io.stream()
                    .map(Thread.ofPlatform().daemon().name("kvbridge-rdma-io")::unstarted)
                    .toList();
            eventThread =
                    Thread.ofPlatform().daemon().name("kvbridge-rdma-events").unstarted(events);
        } catch (IOException | RuntimeException | Error e) {
            for (int i = 0; i < io.size(); i++) {
                io.get(i).mailbox.free();
            }
            if (events != null) {
                events.mailbox.free();
            }
            Shortage.outlast(fabric, Fabric.CLOSE);
            throw e;
        }
        try {
            ioThreads.forEach(Thread::start);
            eventThread.start();
        } catch (OutOfMemoryError e) {
            close();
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
            try {
                shared.events().sessions().add(session);
                session.create();
                return session;
            } catch (IOException | RuntimeException | Error e) {
                session.close();
                throw e;
            }
        });
    }

    /** Queue pairs go first, then completion queues, the threads, regions and devices. What follows a stuck step is leaked. */
    @Override
    public void close() {
        closed = true;
        Shortage.outlast(this, FREE);
    }

    private synchronized void free() {
        if (freed) {
            return;
        }
        long deadline = System.nanoTime() + CLOSE_NANOS;
        boolean idle = TimedWait.until(deadline, nanos -> devices.writeLock().tryLock(nanos, TimeUnit.NANOSECONDS));
        if (idle) {
            devices.writeLock().unlock();
        }
        List<RdmaSession> sessions = List.copyOf(shared.events().sessions());
        sessions.forEach(RdmaSession::close);
        for (RdmaSession session : sessions) {
            idle &= TimedWait.until(deadline, session::awaitDestroyed);
        }
        for (int i = 0; i < ioThreads.size(); i++) {
            idle &= stop(shared.io().get(i).mailbox, ioThreads.get(i), deadline + CLOSE_NANOS / 4);
        }
        idle &= stop(shared.events().mailbox, eventThread, deadline + CLOSE_NANOS / 4);
        if (idle) {
            registrar.close();
            fabric.close();
        } else {
            LOG.warn("The RDMA devices stay open, because not all work on them is proven to have stopped");
        }
        freed = true;
    }

    private static boolean stop(Mailbox mailbox, Thread thread, long deadline) {
        mailbox.close();
        boolean ended = TimedWait.join(thread, deadline);
        if (ended) {
            mailbox.free();
        }
        return ended;
    }

    private <T> T whileOpen(DeviceCall<T> call) throws IOException {
        devices.readLock().lock();
        try {
            if (closed) {
                throw new IOException("the rdma path is closed");
            }
            return call.call();
        } finally {
            devices.readLock().unlock();
        }
    }
}
