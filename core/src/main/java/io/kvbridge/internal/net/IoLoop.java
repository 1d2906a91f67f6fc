package io.kvbridge.internal.net;

import io.kvbridge.Reason;
import io.kvbridge.fencing.Timers;
import io.kvbridge.internal.io.Monitor;
import io.kvbridge.internal.value.Result;
import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves some sockets, one turn at a time. Its own thread takes the turns, except while a waiting caller does. */
final class IoLoop {
    private static final Logger LOG = LoggerFactory.getLogger(IoLoop.class);

    /** Stands for readiness that polling found, which the selector has no bit for. */
    private static final int POLLED = 1 << 16;

    private final Monitor monitor;
    private final LongSupplier clock;
    private final boolean runsTimers;
    private final Spin spin;
    private final Selector selector = Selector.open();
    private final Thread thread;
    private final Turns turns;

    private final List<SelectionKey> ready = new ArrayList<>();
    private final Consumer<SelectionKey> collect = ready::add;
    private final List<NioSocket> polled = new ArrayList<>();
    private final Set<NioSocket> polledSet = new HashSet<>();
    private final ArrayDeque<NioSocket> poked = new ArrayDeque<>();
    private final Runnable serve = this::serve;
    private long turnNanos;
    private boolean moved;

    private volatile boolean anyPoked;
    private volatile boolean sleeping;
    private volatile long sleepsUntilNanos;
    private volatile boolean stopping;

    IoLoop(Monitor monitor, LongSupplier clock, int index, long spinNanos) throws IOException {
        this.monitor = monitor;
        this.clock = clock;
        spin = new Spin(spinNanos, clock, IoLoop::yieldCore);
        runsTimers = index == 0;
        thread = Thread.ofPlatform().name("kvbridge-io-" + index).daemon().unstarted(this::run);
        turns = new Turns(thread, clock);
    }

    void start() {
        thread.start();
    }

    SelectionKey register(SelectableChannel channel, int interest, Object attachment) throws IOException {
        SelectionKey key = channel.register(selector, interest, attachment);
        wake();
        return key;
    }

    /** Serves the socket in the next turn. The caller holds the lock. */
    void poke(NioSocket socket) {
        poked.add(socket);
        anyPoked = true;
        wake();
    }

    /** Polls the socket's pipe in every turn, until it falls quiet. */
    void poll(NioSocket socket) {
        if (polledSet.add(socket)) {
            polled.add(socket);
        }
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
            wake();
            if (turns.borrow(done) && !stopping) {
                spinUntil(() -> done.getAsBoolean() || caller.isInterrupted() || stopping);
            }
            turns.giveBack(done.getAsBoolean());
        }
        if (!done.getAsBoolean()) {
            turns.whileBlocked(block);
        }
    }

    private void run() {
        while (!stopping) {
            turns.takeAsOwner();
            BooleanSupplier interrupted = () -> turns.wanted() || stopping;
            while (!spinUntil(interrupted)) {
                while (!interrupted.getAsBoolean() && !turn(true)) {
                    // Nothing moved, so there is no reason to spin.
                }
            }
            turns.leaveAsOwner();
        }
        turns.takeAsOwner();
        closeAll();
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

    /** Returns whether any byte moved. */
    private boolean turn(boolean maySleep) {
        try {
            select(maySleep);
        } catch (IOException e) {
            LOG.error("Waiting for sockets failed", e);
        }
        turnNanos = clock.getAsLong();
        moved = false;
        if (pollPipes(turnNanos - spin.longestNanos()) || !ready.isEmpty() || anyPoked || nextDueNanos() <= turnNanos) {
            monitor.run(serve);
            ready.clear();
        }
        return moved;
    }

    private void select(boolean maySleep) throws IOException {
        if (maySleep && !pollPipes(Long.MAX_VALUE) && polled.isEmpty()) {
            sleepsUntilNanos = Timers.NEVER;
            sleeping = true;
            long due = nextDueNanos();
            sleepsUntilNanos = due;
            long millis = Math.ceilDiv(due - clock.getAsLong(), 1_000_000L);
            if (millis > 0 && !anyPoked && !turns.wanted() && !stopping) {
                selector.select(collect, due == Timers.NEVER ? 0 : millis);
                sleeping = false;
                return;
            }
            sleeping = false;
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
                polledSet.remove(socket);
                polled.set(i, polled.getLast());
                polled.removeLast();
            }
        }
        return any;
    }

    private void serve() {
        for (SelectionKey key : ready) {
            if (key.isValid() && key.attachment() instanceof NioSocket socket) {
                moved |= socket.service(this, key.readyOps(), turnNanos);
            } else if (key.isValid() && key.attachment() instanceof Listener listener) {
                listener.accept(key);
            }
        }
        for (int i = 0; i < polled.size(); i++) {
            if (polled.get(i).pipeReady()) {
                moved |= polled.get(i).service(this, POLLED, turnNanos);
            }
        }
        for (int count = poked.size(); count > 0; count--) {
            moved |= poked.remove().service(this, 0, turnNanos);
        }
        anyPoked = !poked.isEmpty();
        if (runsTimers) {
            monitor.timers().runDue();
        }
    }

    private void closeAll() {
        try (selector) {
            for (SelectionKey key : selector.keys()) {
                if (key.isValid() && key.attachment() instanceof NioSocket socket) {
                    monitor.run(() ->
                            socket.connection().closeAfterFlush(Result.failure(Reason.CLOSED, "the bridge closed")));
                } else if (key.attachment() instanceof Listener) {
                    key.channel().close();
                }
            }
            while (anyPoked) {
                turn(false);
            }
        } catch (IOException e) {
            LOG.debug("Closing the listener failed", e);
        }
    }

    void askToStop() {
        stopping = true;
        turns.recall();
        selector.wakeup();
    }

    boolean stop(long patienceNanos) throws InterruptedException {
        askToStop();
        return thread.join(Duration.ofNanos(patienceNanos));
    }
}
