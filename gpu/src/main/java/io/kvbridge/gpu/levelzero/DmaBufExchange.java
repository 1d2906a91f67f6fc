package io.kvbridge.gpu.levelzero;

import io.kvbridge.bindings.DescriptorSocket;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.gpu.driver.Descriptors;
import io.kvbridge.spi.ProcessIdentity;
import java.io.IOException;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets a dma-buf's descriptor from one process to another. {@code pidfd_getfd} needs no help from the owner, but
 * a container's default filter allows it only with {@code CAP_SYS_PTRACE}. So the owner also hands out the
 * dma-bufs that it has shared, on a socket that it keeps while any of its devices shares one.
 */
final class DmaBufExchange {
    private static final Logger LOG = LoggerFactory.getLogger(DmaBufExchange.class);
    private static final Map<Long, Integer> DESCRIPTORS_BY_INODE = new ConcurrentHashMap<>();
    private static final Set<ZeMemory> SHARERS = new HashSet<>();
    private static @Nullable DmaBufExchange running;

    private final DescriptorSocket socket;
    private boolean stopped;

    private DmaBufExchange(DescriptorSocket socket) {
        this.socket = socket;
    }

    /** Lets processes of the same user fetch a descriptor, for as long as it stays open. */
    static synchronized void offer(ZeMemory sharer, int descriptor, long inode) throws IOException {
        for (Map.Entry<Long, Integer> entry : Map.copyOf(DESCRIPTORS_BY_INODE).entrySet()) {
            if (Descriptors.inode(entry.getValue()) != entry.getKey()) {
                DESCRIPTORS_BY_INODE.remove(entry.getKey());
            }
        }
        DESCRIPTORS_BY_INODE.put(inode, descriptor);
        SHARERS.add(sharer);
        if (running == null) {
            running = start();
        }
    }

    /** Called when a device closes. */
    static synchronized void leave(ZeMemory sharer) {
        SHARERS.remove(sharer);
        if (SHARERS.isEmpty() && running != null) {
            running.stop();
            running = null;
        }
    }

    /** The caller closes the result, and checks that it is the dma-buf that was meant. */
    static int fetch(long pid, int descriptor, long inode) throws IOException {
        try {
            return Libc.duplicateFrom(pid, descriptor);
        } catch (IOException refused) {
            try {
                return DescriptorSocket.fetch(socketOf(pid), inode);
            } catch (IOException e) {
                throw new IOException(
                        refused.getMessage() + "; and the peer's socket, which needs a shared network namespace: "
                                + e.getMessage(),
                        e);
            }
        }
    }

    private static @Nullable DmaBufExchange start() throws IOException {
        DmaBufExchange exchange;
        try {
            exchange = new DmaBufExchange(
                    DescriptorSocket.listen(socketOf(ProcessHandle.current().pid())));
        } catch (IOException e) {
            Shortage.ruleOut(e);
            LOG.warn("Only peers that may ptrace this process can map its GPU memory: {}", e.getMessage());
            return null;
        }
        try {
            Thread.ofPlatform().daemon().name("kvbridge-level-zero-dma-bufs").start(exchange::serve);
            return exchange;
        } catch (OutOfMemoryError e) {
            exchange.socket.close();
            throw e;
        }
    }

    /** Returns once the socket's name is free again. */
    private synchronized void stop() {
        socket.shutDown();
        stopped = true;
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
        TimedWait.until(deadlineNanos, nanos -> {
            TimeUnit.NANOSECONDS.timedWait(this, nanos);
            return true;
        });
    }

    private synchronized boolean closeIfStopped() {
        if (stopped) {
            socket.close();
            notifyAll();
        }
        return stopped;
    }

    private void serve() {
        while (!closeIfStopped()) {
            try {
                socket.answer(DmaBufExchange::open);
            } catch (IOException | RuntimeException | Error e) {
                Shortage.report(e);
                Shortage.pause();
            }
        }
    }

    private static int open(long inode) {
        Integer descriptor = DESCRIPTORS_BY_INODE.get(inode);
        int copy = -1;
        boolean same = false;
        try {
            // The number may have been reused since, so it is the copy that is checked.
            copy = descriptor == null ? -1 : Libc.duplicate(descriptor);
            same = copy >= 0 && Descriptors.inode(copy) == inode;
        } catch (IOException e) {
            LOG.debug("A peer cannot have a dma-buf: {}", e.getMessage());
        } finally {
            if (copy >= 0 && !same) {
                Libc.close(copy);
            }
        }
        return same ? copy : -1;
    }

    private static String socketOf(long pid) throws IOException {
        return "kvbridge-dma-bufs-" + ProcessIdentity.current().pidNamespace() + "-" + pid;
    }
}
