package io.kvbridge.internal.net;

import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Buffers;
import io.kvbridge.internal.lock.Log;
import io.kvbridge.internal.lock.Monitor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Serves some sockets, one turn at a time and without the bridge's lock. Its own thread takes the turns, except while a
 * waiting caller does.
 */
final class IoLoop {
    /** Stands for readiness that polling found, which the selector has no bit for. */
    private static final int POLLED = 1 << 16;

    /** While a ring is polled, sockets are looked at only this often, since that takes a system call. */
    private static final long SELECT_EVERY_NANOS = 4_000;

    private static final long SELECTOR_BYTES = 64 << 10;
    private static final long CLOSING_PAUSE_NANOS = 200_000;
    private static final long SHORTAGE_PAUSE_NANOS = 1_000_000;
    private static final long FAILURE_PAUSE_NANOS = 5_000_000;

    final Buffers buffers;

    private final Monitor monitor;
    private final LongSupplier clock;
    private final AtomicInteger openSockets;
    private final boolean runsTimers;
    private final Spin spin;
    private final Selector selector;
    private final Thread thread;
    private final Turns turns;
    private final List<SelectionKey> ready = new ArrayList<>();
    private final Consumer<SelectionKey> collect = ready::add;
    private final List<NioSocket> polled = new ArrayList<>();

    /** The newest of the poked sockets, which are linked to each other so that a poke needs no heap. */
    private final AtomicReference<@Nullable NioSocket> poked = new AtomicReference<>();

    private final BooleanSupplier ownerMustLeave;
    private @Nullable Thread driver;
    private long turnNanos;
    private long selectedNanos;
    private boolean disconnected;
    private volatile boolean sleeping;
    private volatile long sleepsUntilNanos;
    private volatile boolean disconnecting;
    private volatile boolean stopping;

    @SuppressWarnings("MustBeClosedChecker") // free() closes the arena
    IoLoop(Monitor monitor, LongSupplier clock, AtomicInteger openSockets, int index, long spinNanos)
            throws IOException {
        this.monitor = monitor;
        this.clock = clock;
        this.openSockets = openSockets;
        spin = new Spin(spinNanos, clock, IoLoop::yieldCore);
        runsTimers = index == 0;
        thread = Thread.ofPlatform().name("kvbridge-io-" + index).daemon().unstarted(this::run);
        turns = new Turns(thread, clock);
        ownerMustLeave = () -> turns.wanted() || stopping;
        buffers = new Buffers(Arena.ofShared(), Buffers.DEFAULT_BYTES);
        selector = openSelector();
    }

    /**
     * The JDK loses a descriptor if it runs out of native memory while it opens a selector, so this tries some
     * first.
     */
    private static Selector openSelector() throws IOException {
        try (Arena trial = Arena.ofConfined()) {
            trial.allocate(SELECTOR_BYTES);
        }
        return Selector.open();
    }

    void start() {
        thread.start();
    }

    SelectionKey register(SelectableChannel channel, int interest, Watched watched) throws IOException {
        SelectionKey key = channel.register(selector, interest, watched);
        wake();
        return key;
    }

    /** Serves the socket in this turn or the next. It must not be among the poked already. */
    void poke(NioSocket socket) {
        do {
            socket.nextPoked = poked.get();
        } while (!poked.compareAndSet(socket.nextPoked, socket));
        wake();
    }

    /** Polls the socket's pipe in every turn, until it falls quiet. */
    void poll(NioSocket socket) {
        if (!socket.polled) {
            polled.add(socket);
            socket.polled = true;
        }
    }

    /** Another thread may read a stale driver, but never itself. */
    boolean drivenByCaller() {
        return Thread.currentThread().equals(driver);
    }

    boolean disconnecting() {
        return disconnecting;
    }

    void timersChanged() {
        if (sleeping && monitor.nextDueNanos() < sleepsUntilNanos) {
            wake();
        }
    }

    private void wake() {
        if (sleeping) {
            sleeping = false;
            selector.wakeup();
        }
    }

    /** Takes the turns on the caller's thread while they bring progress, which spares it two thread wake-ups. */
    void await(BooleanSupplier done, Runnable block) {
        Thread caller = Thread.currentThread();
        if (!caller.isVirtual() && spin.pays(clock.getAsLong()) && turns.ask()) {
            boolean finished = false;
            try {
                wake();
                if (turns.borrow(done) && !stopping) {
                    spinUntil(() -> done.getAsBoolean() || caller.isInterrupted() || stopping);
                }
                finished = done.getAsBoolean();
            } finally {
                turns.giveBack(finished);
            }
        }
        if (!done.getAsBoolean()) {
            turns.whileBlocked(block);
        }
    }

    private void run() {
        while (!stopping) {
            turns.takeAsOwner();
            while (!spinUntil(ownerMustLeave)) {
                while (!ownerMustLeave.getAsBoolean() && !turn(true)) {
                    // Nothing moved, so there is no reason to spin.
                }
            }
            turns.leaveAsOwner();
        }
        turns.takeAsOwner();
        // Another thread may still be writing to one of its sockets, or another loop may be handing it one.
        while (turn(false) || !disconnected || openSockets.get() > 0) {
            LockSupport.parkNanos(CLOSING_PAUSE_NANOS);
        }
    }

    /** Takes turns without sleeping; returns false if it stopped because nothing moved for the spin time. */
    private boolean spinUntil(BooleanSupplier stop) {
        long movedNanos = clock.getAsLong();
        while (!stop.getAsBoolean()) {
            if (turn(false)) {
                movedNanos = clock.getAsLong();
            } else if (!spin.again(clock.getAsLong(), turnNanos - movedNanos)) {
                return false;
            }
        }
        return true;
    }

    @SuppressWarnings("ThreadPriorityCheck") // where threads outnumber cores, the peer may need this very one
    private static void yieldCore() {
        Thread.yield();
    }

    /**
     * Returns whether any byte moved. It never throws: whatever a turn could not do is still there in the next.
     */
    private boolean turn(boolean maySleep) {
        long pauseNanos = SHORTAGE_PAUSE_NANOS;
        try {
            if (maySleep || polled.isEmpty() || turnNanos - selectedNanos >= SELECT_EVERY_NANOS) {
                selectedNanos = turnNanos;
                select(maySleep);
            }
            turnNanos = clock.getAsLong();
            boolean pipesReady = pollPipes(turnNanos - spin.longestNanos());
            if (!pipesReady && ready.isEmpty() && !hasOtherWork() && nextDueNanos() > turnNanos) {
                return false;
            }
            if (monitor.heapReady()) {
                driver = Thread.currentThread();
                return serve();
            }
        } catch (Throwable e) {
            Log.failure("An I/O thread's turn failed, and will be repeated", e);
            pauseNanos = FAILURE_PAUSE_NANOS;
        } finally {
            driver = null;
            ready.clear();
        }
        LockSupport.parkNanos(pauseNanos);
        turnNanos = clock.getAsLong();
        return false;
    }

    private boolean hasOtherWork() {
        return poked.get() != null || disconnecting != disconnected;
    }

    private void select(boolean maySleep) throws IOException {
        if (maySleep && !pollPipes(Long.MAX_VALUE) && polled.isEmpty()) {
            sleepsUntilNanos = Timers.NEVER;
            sleeping = true;
            try {
                long due = nextDueNanos();
                sleepsUntilNanos = due;
                long millis = Math.ceilDiv(due - clock.getAsLong(), 1_000_000L);
                if (millis > 0 && !hasOtherWork() && !ownerMustLeave.getAsBoolean()) {
                    selector.select(collect, due == Timers.NEVER ? 0 : millis);
                    return;
                }
            } finally {
                sleeping = false;
            }
        }
        selector.selectNow(collect);
    }

    private long nextDueNanos() {
        return runsTimers ? monitor.nextDueNanos() : Timers.NEVER;
    }

    /** Returns whether a polled pipe is ready, and stops polling those that have been quiet. */
    private boolean pollPipes(long quietSinceNanos) {
        boolean any = false;
        for (int i = polled.size() - 1; i >= 0; i--) {
            NioSocket socket = polled.get(i);
            if (socket.pipeReady()) {
                any = true;
            } else if (socket.rest(quietSinceNanos)) {
                socket.polled = false;
                polled.set(i, polled.getLast());
                polled.removeLast();
            }
        }
        return any;
    }

    private boolean serve() {
        if (disconnecting && !disconnected) {
            for (SelectionKey key : selector.keys()) {
                ((Watched) key.attachment()).disconnect();
            }
            disconnected = true;
        }
        boolean moved = false;
        for (int i = 0; i < ready.size(); i++) {
            SelectionKey key = ready.get(i);
            if (key.isValid()) {
                moved |= ((Watched) key.attachment()).service(this, key.readyOps(), turnNanos);
            }
        }
        for (int i = 0; i < polled.size(); i++) {
            if (polled.get(i).pipeReady()) {
                moved |= polled.get(i).service(this, POLLED, turnNanos);
            }
        }
        if (nextDueNanos() <= turnNanos) {
            monitor.runDue();
        }
        moved |= servePoked();
        // The second round writes the frames that the first has led to.
        return servePoked() || moved;
    }

    private boolean servePoked() {
        NioSocket oldest = null;
        for (NioSocket socket = poked.get() == null ? null : poked.getAndSet(null); socket != null; ) {
            NioSocket older = socket.nextPoked;
            socket.nextPoked = oldest;
            oldest = socket;
            socket = older;
        }
        boolean moved = false;
        while (oldest != null) {
            NioSocket socket = oldest;
            oldest = socket.nextPoked;
            moved |= socket.servicePoke(this, turnNanos);
        }
        return moved;
    }

    void disconnect() {
        disconnecting = true;
        turns.recall();
        selector.wakeup();
    }

    void askToStop() {
        disconnecting = true;
        stopping = true;
        disconnect();
    }

    /** Waits for the thread, and if it has ended frees the selector. Returns whether it has. */
    boolean stop(long patienceNanos) throws InterruptedException {
        askToStop();
        if (thread.isAlive() && !thread.join(Duration.ofNanos(patienceNanos))) {
            return false;
        }
        try {
            selector.close();
        } catch (IOException e) {
            Log.failure("Closing a selector failed", e);
        }
        return true;
    }

    /** Call it once every loop has stopped, since a socket that has moved may still have had another's buffer. */
    void free() {
        buffers.close();
    }
}
