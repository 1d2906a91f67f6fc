package io.kvbridge.transport.nixl.internal;

import io.kvbridge.UnavailableException;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** The reading end of a connection to one agent, be it a bridge's or a plain one. Any thread may call. */
final class Link {
    private static final long CONNECT_SECONDS = 30;

    private final Reader reader;
    private final Metadata metadata;
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile boolean refused;

    Link(Reader reader, Metadata metadata) {
        this.reader = reader;
        this.metadata = metadata;
        reader.links().incrementAndGet();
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
        CompletableFuture<String> failure = new CompletableFuture<>();
        start(new Pull(this, null, new Completion() {
            @Override
            public void failed(String cause) {
                failure.complete(cause);
            }

            @Override
            public void stopped() {
                failure.complete("");
            }
        }));
        String cause = failure.completeOnTimeout(
                        "NIXL did not connect within " + CONNECT_SECONDS + " s", CONNECT_SECONDS, TimeUnit.SECONDS)
                .join();
        if (!cause.isEmpty()) {
            throw refused ? new UnavailableException(cause) : new IOException(cause);
        }
    }

    /** Notes that NIXL would not load the metadata. */
    void refused() {
        refused = true;
    }

    void start(Pull pull) {
        boolean queued = reader.submit(schedule -> {
            schedule.add(pull);
            if (closed.get()) {
                schedule.close(this, "the connection to the NIXL peer is closed");
            }
        });
        if (!queued) {
            pull.fail("the NIXL transport closed");
            pull.stop();
        }
    }

    /** Stops posting a pull. If forced, it is then stopped even at the cost of the agent. */
    void cancel(Pull pull, boolean force) {
        reader.submit(schedule -> schedule.cancel(pull, force, "the read was cancelled"));
    }

    void forget(Key key) {
        reader.submit(schedule -> schedule.forget(this, key.generation()));
    }

    /** Forces its pulls, and drops every handle of the peer. */
    void close() {
        if (closed.compareAndSet(false, true)) {
            reader.links().decrementAndGet();
            reader.submit(schedule -> schedule.close(this, "the connection to the NIXL peer is closed"));
        }
    }
}
