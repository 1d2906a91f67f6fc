package io.kvbridge.transport.nixl.internal;

import io.kvbridge.UnavailableException;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.bindings.threads.TimedWait;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The reading end of a connection to one agent, be it a bridge's or a plain one. Any thread may call. */
final class PeerConnection {
    private static final long CONNECT_SECONDS = 30;
    private static final String CLOSED = "the connection to the NIXL peer is closed";

    private final ReaderThread reader;
    private final Metadata metadata;
    private final AtomicBoolean closed = new AtomicBoolean();

    // Made now, so that closing needs no memory.
    private final Task forceReads;
    private volatile boolean refused;

    PeerConnection(ReaderThread reader, Metadata metadata) {
        this.reader = reader;
        this.metadata = metadata;
        forceReads = new Task(() -> reader.scheduler.close(this, CLOSED));
        reader.connections().incrementAndGet();
    }

    String peer() {
        return metadata.agent();
    }

    Metadata metadata() {
        return metadata;
    }

    /**
     * Waits until the reader has loaded the peer's metadata.
     *
     * @throws UnavailableException if NIXL refuses it
     */
    void connect() throws IOException {
        Connecting connecting = new Connecting();
        start(new NixlRead(this, null, connecting));
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(CONNECT_SECONDS);
        if (!TimedWait.until(deadlineNanos, nanos -> connecting.ended.await(nanos, TimeUnit.NANOSECONDS))) {
            throw new IOException("NIXL did not connect within " + CONNECT_SECONDS + " s");
        }
        String cause = connecting.failure;
        if (cause != null) {
            throw refused ? new UnavailableException(cause) : new IOException(cause);
        }
    }

    /** Notes that NIXL would not load the metadata, and that no shortage explains it. */
    void refused() {
        refused = true;
    }

    /** If it throws, the read was not started. */
    void start(NixlRead read) {
        Task add = new Task(() -> {
            reader.scheduler.add(read);
            if (closed.get()) {
                reader.scheduler.close(this, CLOSED);
            }
        });
        if (!reader.submit(add)) {
            read.fail(ReaderThread.CLOSED);
            read.stop();
        }
    }

    /** What to run to stop posting a read. If forced, the read is then stopped even at the cost of the agent. */
    Runnable canceller(NixlRead read, boolean force) {
        Task cancel = new Task(() -> reader.scheduler.cancel(read, force, "the read was cancelled"));
        return () -> reader.submitIfStarted(cancel);
    }

    void forget(NixlKey key) {
        reader.submitIfStarted(new Task(() -> reader.scheduler.forget(this, key.generation())));
    }

    /** Forces its reads, and drops every handle of the peer. */
    void close() {
        if (closed.compareAndSet(false, true)) {
            reader.connections().decrementAndGet();
            reader.submitIfStarted(forceReads);
        }
    }

    private static final class Connecting implements Completion {
        final CountDownLatch ended = new CountDownLatch(1);
        volatile @Nullable String failure;

        @Override
        public void failed(String cause) {
            failure = cause;
            ended.countDown();
        }

        @Override
        public void stopped() {
            ended.countDown();
        }
    }
}
