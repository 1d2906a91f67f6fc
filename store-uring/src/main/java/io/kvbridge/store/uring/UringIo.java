package io.kvbridge.store.uring;

import io.kvbridge.bindings.Errno;
import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.UringCalls;
import io.kvbridge.bindings.generated.uring.uring_h;
import io.kvbridge.store.spi.DiskIo;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One thread that keeps a folder's transfers in a ring. A transfer ends only by its own completion: neither a
 * cancel nor closing the ring stops the device, so it uses neither.
 */
final class UringIo implements DiskIo {
    private static final Logger LOG = LoggerFactory.getLogger(UringIo.class);
    private static final int ENTRIES = 128;
    /** The tag of the read of {@link #event}, by which other threads wake this one. */
    private static final int WAKE = ENTRIES - 1;

    /** So that writes behind leave room for the reads that someone waits for. */
    private static final int MAX_WRITES = 16;

    private final Ring ring;
    private final int event;
    private final MemorySegment eventCount = Arena.ofAuto().allocate(Long.BYTES);
    private final Queue<Request> reads = new ConcurrentLinkedQueue<>();
    private final Queue<Request> writes = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean signalled = new AtomicBoolean();
    private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
    private volatile boolean closing;

    // The ring's thread owns these.
    private final @Nullable Request[] byTag = new Request[WAKE];
    private final BitSet tagsInUse = new BitSet();
    private int writesInFlight;
    private boolean listening;
    private boolean failing;

    private record Request(
            boolean reading, int file, MemorySegment memory, long position, Executor executor, Completion completion) {}

    private UringIo(Ring ring, int event) {
        this.ring = ring;
        this.event = event;
    }

    static UringIo start() throws IOException {
        Ring ring = new Ring(ENTRIES);
        try {
            UringIo io = new UringIo(ring, UringCalls.event());
            Thread.ofPlatform().daemon().name("kvbridge-disk-uring").start(io::run);
            return io;
        } catch (IOException | RuntimeException | Error e) {
            ring.close();
            throw e;
        }
    }

    @Override
    public DataFile open(Path path, boolean direct) throws IOException {
        int file = UringCalls.open(path, direct);
        return new DataFile() {
            @Override
            public void read(MemorySegment memory, long position, Executor executor, Completion completion) {
                reads.add(new Request(true, file, memory, position, executor, completion));
                wake();
            }

            @Override
            public void write(MemorySegment memory, long position, Executor executor, Completion completion) {
                writes.add(new Request(false, file, memory, position, executor, completion));
                wake();
            }

            @Override
            public void close() {
                Libc.close(file);
            }
        };
    }

    private void wake() {
        if (!signalled.getAndSet(true)) {
            UringCalls.signal(event);
        }
    }

    private void run() {
        while (!closing || listening || !tagsInUse.isEmpty() || !reads.isEmpty() || !writes.isEmpty()) {
            try {
                turn();
                failing = false;
            } catch (IOException | RuntimeException | Error e) {
                // The kernel may still use what is in flight, so nothing can be failed. The only way on is to try
                // again.
                if (!failing) {
                    LOG.warn("the disk tier's ring has failed, and tries again", e);
                }
                failing = true;
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
            }
        }
        stopped.complete(true);
    }

    private void turn() throws IOException {
        if (!listening && !closing) {
            ring.add(true, event, eventCount, 0, WAKE);
            listening = true;
        }
        signalled.set(false);
        for (int tag; (tag = tagsInUse.nextClearBit(0)) < WAKE; ) {
            Request request = writesInFlight < MAX_WRITES && !writes.isEmpty() ? writes.poll() : reads.poll();
            if (request == null) {
                break;
            }
            ring.add(request.reading, request.file, request.memory, request.position, tag);
            byTag[tag] = request;
            tagsInUse.set(tag);
            writesInFlight += request.reading ? 0 : 1;
        }
        int errno = listening || !tagsInUse.isEmpty() ? ring.submitAndWait() : 0;
        ring.reap(this::complete);
        if (errno != 0 && errno != uring_h.EINTR()) {
            throw new IOException("io_uring_enter failed: " + Errno.describe(errno));
        }
    }

    private void complete(int tag, int result) {
        if (tag == WAKE) {
            listening = false;
            return;
        }
        Request request = Objects.requireNonNull(byTag[tag]);
        byTag[tag] = null;
        tagsInUse.clear(tag);
        writesInFlight -= request.reading ? 0 : 1;
        IOException failure = result < 0 ? new IOException(Errno.describe(-result)) : null;
        request.executor.execute(() -> request.completion.completed(Math.max(result, 0), failure));
    }

    @Override
    public void close() {
        closing = true;
        UringCalls.signal(event);
        stopped.join();
        ring.close();
        Libc.close(event);
    }
}
