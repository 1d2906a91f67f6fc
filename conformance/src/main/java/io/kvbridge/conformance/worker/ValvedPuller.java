package io.kvbridge.conformance.worker;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A puller whose reads are cut in two where a valve's budget ends. One thread of its own makes every call that the core
 * would make under its lock, so the real puller still sees them one at a time and in order.
 */
final class ValvedPuller implements Puller {
    private final Puller real;
    private final ValveImpl valve;
    private final ThreadPoolExecutor thread = new ThreadPoolExecutor(
            1,
            1,
            0,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform().name("valve").daemon().factory(),
            new ThreadPoolExecutor.DiscardPolicy());

    ValvedPuller(Puller real, ValveImpl valve) {
        this.real = real;
        this.valve = valve;
    }

    @Override
    public Session open(boolean reads, Consumer<String> broken) throws IOException {
        return new ValvedSession(real.open(reads, broken));
    }

    @Override
    public Registration register(Memory memory) throws IOException {
        return real.register(memory);
    }

    @Override
    public long minRunBytes() {
        return real.minRunBytes();
    }

    @Override
    public boolean readsHostMemory() {
        return real.readsHostMemory();
    }

    @Override
    public String description() {
        return real.description();
    }

    @Override
    public boolean simulated() {
        return real.simulated();
    }

    @Override
    public void close() {
        // An interrupted close of the executor would drop a queued close of a session.
        boolean interrupted = Thread.interrupted();
        thread.close();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        real.close();
    }

    private final class ValvedSession implements Session {
        private final Session session;
        private final Set<Pull> held = new LinkedHashSet<>();
        private boolean closed;

        ValvedSession(Session session) {
            this.session = session;
        }

        @Override
        public Runnable pull(RunPairs runs, byte[] peerKey, Registration destination, Completion completion) {
            Pull pull = new Pull(runs, peerKey, destination, completion);
            thread.execute(pull::start);
            return () -> thread.execute(pull::cancel);
        }

        @Override
        public void close(Runnable readersStopped) {
            Runnable close = () -> {
                closed = true;
                List.copyOf(held).forEach(pull -> pull.drop("its session was closed"));
                session.close(readersStopped);
            };
            thread.execute(() -> {
                if (valve.ignoresForce && !held.isEmpty()) {
                    valve.whenOpen(() -> thread.execute(() -> {
                        // Long enough for the real puller to start on the reads that the opening lets go. The wait is
                        // on this thread, so that the bridge cannot finish closing before the session has.
                        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
                        close.run();
                    }));
                } else {
                    close.run();
                }
            });
        }

        @Override
        public byte[] address() throws IOException {
            return session.address();
        }

        @Override
        public void connect(byte[] peerAddress) throws IOException {
            session.connect(peerAddress);
            valve.stopsReaders = session.stopsReaders();
        }

        @Override
        public void forget(byte[] peerKey) {
            thread.execute(() -> session.forget(peerKey));
        }

        @Override
        public boolean stopsReaders() {
            return session.stopsReaders();
        }

        /** One read: its head runs at once, and its tail, which may be empty, waits at the valve. */
        private final class Pull implements Completion {
            private final RunPairs runs;
            private final byte[] key;
            private final Registration destination;
            private final Completion completion;
            private Runnable stop = () -> {};
            private long headBytes;
            private boolean holds;
            private boolean cancelled;
            private volatile boolean failed;

            Pull(RunPairs runs, byte[] key, Registration destination, Completion completion) {
                this.runs = runs;
                this.key = key;
                this.destination = destination;
                this.completion = completion;
            }

            void start() {
                headBytes = valve.take(runs.bytes());
                if (headBytes == runs.bytes() && !valve.shut()) {
                    valve.finished(0);
                    stop = session.pull(runs, key, destination, completion);
                } else if (headBytes == 0) {
                    headStopped(true);
                } else {
                    holds = headBytes < runs.bytes() || valve.exhausted();
                    stop = session.pull(slice(0, headBytes), key, destination, this);
                }
            }

            @Override
            public void failed(String cause) {
                failed = true;
                completion.failed(cause);
            }

            @Override
            public void stopped() {
                thread.execute(() -> headStopped(holds));
            }

            private void headStopped(boolean hold) {
                held.add(this);
                if (!hold || failed) {
                    held.remove(this);
                    completion.stopped();
                } else if (cancelled || closed) {
                    drop("it was cancelled");
                } else {
                    valve.whenOpen(() -> thread.execute(this::release));
                }
                valve.finished(0);
            }

            private void release() {
                if (!held.contains(this)) {
                    return;
                }
                if (valve.takeBreak()) {
                    drop("the conformance suite broke this read");
                    return;
                }
                held.remove(this);
                if (headBytes == runs.bytes()) {
                    completion.stopped();
                } else {
                    stop = session.pull(slice(headBytes, runs.bytes() - headBytes), key, destination, completion);
                }
            }

            void cancel() {
                if (!valve.ignoresCancel) {
                    cancelled = true;
                    // The tail goes to the real puller first, so that it has something to stop and to prove.
                    release();
                    stop.run();
                }
            }

            void drop(String cause) {
                held.remove(this);
                try {
                    completion.failed(cause);
                } finally {
                    completion.stopped();
                }
            }

            private RunPairs slice(long offset, long bytes) {
                return new RunPairs(ahead(runs.from(), offset), ahead(runs.to(), offset), bytes);
            }

            private static RunCursor ahead(RunCursor cursor, long bytes) {
                return cursor.runs().cursor(cursor.position() + bytes);
            }
        }
    }
}
