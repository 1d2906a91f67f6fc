package io.kvbridge.conformance.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Pool;
import io.kvbridge.QuarantinedException;
import io.kvbridge.Reason;
import io.kvbridge.Request;
import io.kvbridge.Ticket;
import io.kvbridge.View;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One side of the traffic. Any line here may throw {@code OutOfMemoryError}, so each step changes its slot's state only
 * after it has succeeded, and is simply tried again.
 */
final class TrafficImpl implements Traffic {
    /**
     * Planes, block bytes and blocks: a copy of several windows, a medium one, one that is packed, and a small one.
     */
    private static final int[][] SHAPES = {{4, 32 << 10, 3}, {2, 8 << 10, 3}, {2, 1000, 40}, {1, 4096, 1}};

    private static final long POLL_NANOS = 300_000;
    /** A wake-up can be lost, because waiting for a slot's lock uses it up. */
    private static final long IDLE_POLL_NANOS = 20_000_000;

    private static final int CANCEL_ONE_IN = 8;
    private static final int AWAIT_ONE_IN = 4;

    private final Bridge bridge;
    private final BlockContents contents;
    private final boolean source;
    private final Options options;
    private final SplittableRandom random;
    private final List<Slot> slots = new ArrayList<>();
    private final Thread thread = Thread.ofPlatform().name("traffic").daemon().unstarted(this::run);
    private final AtomicInteger ended = new AtomicInteger();
    private final AtomicInteger failures = new AtomicInteger();
    private final AtomicInteger lateWrites = new AtomicInteger();
    private final AtomicInteger falseSuccesses = new AtomicInteger();
    private volatile Object lastFailure = "none";
    private volatile @Nullable String ownerAddress;
    private volatile long startNanos = System.nanoTime();
    private volatile boolean finishing = true;
    private volatile boolean closed;

    TrafficImpl(WorkerApi.BridgeHandle handle, BlockContents contents, boolean source, Duration deadline, long seed) {
        bridge = handle.bridge();
        this.contents = contents;
        this.source = source;
        options = Options.within(deadline);
        random = new SplittableRandom(seed);
        for (int[] shape : SHAPES) {
            slots.add(new Slot(slots.size(), handle.allocate(shape[0], shape[1], shape[2])));
        }
        thread.start();
    }

    private void run() {
        while (!closed) {
            boolean busy = !finishing;
            for (int i = 0; i < SHAPES.length; i++) {
                try {
                    busy |= slots.get(i).step();
                } catch (RuntimeException | Error e) {
                    busy = true;
                    failed(e);
                }
            }
            LockSupport.parkNanos(busy ? POLL_NANOS : IDLE_POLL_NANOS);
        }
    }

    private void failed(Object cause) {
        lastFailure = cause;
        failures.incrementAndGet();
    }

    /**
     * Answers a holder's request, which names a slot and a seed, with a ticket; or with nothing, if the slot is
     * busy.
     */
    String answer(String request) {
        String[] words = request.split(" ", 2);
        return slots.get(Integer.parseInt(words[0])).grant(Integer.parseInt(words[1]));
    }

    @Override
    public void serve() {
        finishing = false;
        LockSupport.unpark(thread);
    }

    @Override
    public void drive(String address, long delayNanos) {
        startNanos = System.nanoTime() + delayNanos;
        ownerAddress = address;
        serve();
    }

    @Override
    public void finish() {
        slots.forEach(Slot::requireSuccess);
        finishing = true;
        LockSupport.unpark(thread);
    }

    @Override
    public boolean idle() {
        return finishing && slots.stream().noneMatch(Slot::busy);
    }

    @Override
    public int ended() {
        return ended.get();
    }

    @Override
    public int failures() {
        return failures.get();
    }

    @Override
    public String lastFailure() {
        return lastFailure + "; slots " + slots;
    }

    @Override
    public int lateWrites() {
        slots.forEach(Slot::checkMarker);
        return lateWrites.get();
    }

    @Override
    public int falseSuccesses() {
        return falseSuccesses.get();
    }

    @Override
    public int heldBlocks() {
        return slots.stream().mapToInt(slot -> slot.pool.heldBlocks()).sum();
    }

    @Override
    public boolean waitsEnded() {
        return slots.stream().allMatch(slot -> waitEnded(slot.request) && waitEnded(slot.operation));
    }

    /** A stopped bridge must have ended every kind of wait for an operation. */
    static boolean waitEnded(@Nullable Operation operation) {
        if (operation == null) {
            return true;
        }
        try {
            operation.await();
            return done(operation.verdict()) && done(operation.settled());
        } catch (QuarantinedException _) {
            return done(operation.verdict()) && done(operation.quarantined());
        }
    }

    private static boolean done(CompletionStage<?> stage) {
        return stage.toCompletableFuture().isDone();
    }

    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
        try {
            thread.join();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    /** A pool that one handoff after another uses whole. A holder's slot first has a request, and then a lease. */
    private final class Slot {
        final Pool pool;
        volatile @Nullable Request request;
        volatile @Nullable Operation operation;

        private final ReentrantLock lock = new ReentrantLock();
        private final int index;
        private final int[] blocks;
        private @Nullable Lease lease;
        private @Nullable CompletableFuture<?> released;
        private int seed;
        private boolean compared;
        private boolean intact;
        /** Whether the blocks are released, and hold the seed's negative as their marker. */
        private boolean marked;

        private boolean needsSuccess;
        private boolean countsAsSuccess;

        Slot(int index, Pool pool) {
            this.index = index;
            this.pool = pool;
            int count = pool.blockCount();
            blocks = IntStream.range(0, count).map(i -> count - 1 - i).toArray();
        }

        boolean busy() {
            lock.lock();
            try {
                return request != null || lease != null || needsSuccess;
            } finally {
                lock.unlock();
            }
        }

        void requireSuccess() {
            lock.lock();
            try {
                needsSuccess = ownerAddress != null;
                countsAsSuccess = false;
            } finally {
                lock.unlock();
            }
        }

        /** Does what can be done now, and says whether more is to come. */
        boolean step() {
            Operation started = advance();
            if (started != null && !finishing && random.nextInt(CANCEL_ONE_IN) == 0) {
                started.cancel();
            } else if (started != null && random.nextInt(AWAIT_ONE_IN) == 0) {
                // A thread that waits may drive the connection itself.
                started.await();
            }
            return busy();
        }

        /** Returns the holder's operation, if this call has started one. */
        private @Nullable Operation advance() {
            lock.lock();
            try {
                String address = ownerAddress;
                Request asked = request;
                if (lease != null) {
                    follow(lease);
                } else if (asked != null) {
                    return asked.poll().isPresent() ? use(asked) : null;
                } else if (address != null && (needsSuccess || (!finishing && System.nanoTime() - startNanos >= 0))) {
                    checkMarker();
                    marked = false;
                    seed = random.nextInt(1, 1 << 16);
                    countsAsSuccess = needsSuccess;
                    request = bridge.request(address, index + " " + seed, options);
                }
                return null;
            } finally {
                lock.unlock();
            }
        }

        private @Nullable Operation use(Request answered) {
            request = null;
            String text = answered.reply().orElse("");
            if (text.isEmpty()) {
                end(answered.await(), false);
                return null;
            }
            Ticket ticket = Ticket.decode(text);
            View view = claim();
            operation = source ? bridge.write(ticket, options, view) : bridge.read(ticket, options, view);
            return operation;
        }

        String grant(int newSeed) {
            // Virtual threads that queue for a lock while the heap is full can use up every carrier.
            if (!lock.tryLock()) {
                return "";
            }
            try {
                if (lease != null && operation != null) {
                    // The holder has moved on, and may never have had this ticket.
                    operation.cancel();
                }
                if (lease != null || finishing) {
                    return "";
                }
                checkMarker();
                marked = false;
                seed = newSeed;
                View view = claim();
                Grant grant = source ? bridge.grantRead(options, view) : bridge.grantWrite(options, view);
                operation = grant;
                return grant.ticket().encode();
            } finally {
                lock.unlock();
            }
        }

        private View claim() {
            compared = false;
            released = null;
            lease = pool.claim(blocks);
            if (source) {
                contents.fill(pool, blocks, seed);
            }
            return lease.view();
        }

        /** The operation is null if starting it threw. The lease must be released all the same. */
        private void follow(Lease held) {
            Operation current = operation;
            if (released == null) {
                held.close();
                released = held.released().toCompletableFuture();
            }
            if (current != null && finishing && ownerAddress == null) {
                current.cancel();
            }
            boolean free = released.isDone();
            Outcome outcome = current == null ? null : current.poll().orElse(null);
            if (!compared && (free || outcome != null)) {
                intact = source || holds(seed);
                compared = true;
            }
            if (outcome != null && outcome.succeeded() && !intact) {
                falseSuccesses.incrementAndGet();
                intact = true;
            }
            if (free && !marked) {
                contents.fill(pool, blocks, -seed);
                marked = true;
            }
            if (free && (current == null || outcome != null)) {
                if (outcome != null) {
                    end(outcome, true);
                }
                operation = null;
                lease = null;
            }
        }

        private void end(Outcome outcome, boolean copied) {
            if (outcome.succeeded()) {
                needsSuccess &= !(copied && countsAsSuccess);
            } else if (outcome.reason() != Reason.CANCELLED && outcome.reason() != Reason.PEER_CANCELLED) {
                failed(outcome);
            }
            ended.incrementAndGet();
        }

        void checkMarker() {
            lock.lock();
            try {
                if (marked && !holds(-seed)) {
                    lateWrites.incrementAndGet();
                }
            } finally {
                lock.unlock();
            }
        }

        private boolean holds(int expected) {
            return contents.matching(pool, blocks, expected)
                    == blocks.length * pool.planes().size();
        }

        @Override
        public String toString() {
            lock.lock();
            try {
                return request != null
                        ? "asking"
                        : lease == null ? "free" : marked ? "released" : "held by " + operation;
            } finally {
                lock.unlock();
            }
        }
    }
}
