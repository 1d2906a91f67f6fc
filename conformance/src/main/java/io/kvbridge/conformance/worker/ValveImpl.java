package io.kvbridge.conformance.worker;

import io.kvbridge.spi.PipeTransport;
import io.kvbridge.spi.Puller;
import io.kvbridge.spi.Transport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;

/** One bridge's valve. It keeps the budget of bytes that may still arrive, which all its pipes and sessions share. */
final class ValveImpl implements Valve {
    private static final long OPEN = Long.MAX_VALUE;

    private final List<Runnable> onOpen = new ArrayList<>();
    private long budget = OPEN;
    private boolean breakPending;
    private boolean stalled;
    private int unfinished;
    volatile boolean ignoresCancel;
    volatile boolean ignoresForce;
    volatile boolean stopsReaders = true;
    private volatile boolean pulls;

    Transport wrap(Transport transport) {
        return switch (transport) {
            case PipeTransport pipes -> new ValvedPipes(pipes, this);
            case Puller puller -> {
                pulls = true;
                yield new ValvedPuller(puller, this);
            }
        };
    }

    synchronized boolean shut() {
        return budget != OPEN;
    }

    /** Takes up to this many bytes from the budget. {@link #finished} must follow. */
    synchronized long take(long wanted) {
        unfinished++;
        long taken = Math.min(wanted, budget);
        budget -= shut() ? taken : 0;
        return taken;
    }

    /** Ends a {@link #take}, and returns to the budget the bytes that did not arrive. */
    synchronized void finished(long unused) {
        unfinished--;
        budget += shut() ? unused : 0;
    }

    synchronized boolean exhausted() {
        return budget == 0;
    }

    /** Keeps a pipe's thread inside its read until the valve opens, as a page fault that is never served would. */
    synchronized void stallIfAsked() throws IOException {
        try {
            while (ignoresForce && exhausted()) {
                stalled = true;
                wait();
            }
        } catch (InterruptedException _) {
            throw new InterruptedIOException();
        } finally {
            stalled = false;
        }
    }

    @Override
    public synchronized boolean stuck() {
        return pulls ? ignoresForce && holding() : stalled;
    }

    /** True for one caller after each {@link #breakPath}. */
    synchronized boolean takeBreak() {
        boolean was = breakPending;
        breakPending = false;
        return was;
    }

    /** Runs an action, which must not block, once the valve is open. */
    synchronized void whenOpen(Runnable action) {
        if (shut()) {
            onOpen.add(action);
        } else {
            action.run();
        }
    }

    @Override
    public synchronized void shutAfter(long bytes) {
        budget = bytes;
    }

    @Override
    public synchronized boolean holding() {
        return exhausted() && unfinished == 0;
    }

    @Override
    public synchronized void open() {
        budget = OPEN;
        ignoresCancel = false;
        ignoresForce = false;
        onOpen.forEach(Runnable::run);
        onOpen.clear();
        notifyAll();
    }

    @Override
    public void ignoreCancel() {
        ignoresCancel = true;
    }

    @Override
    public void ignoreForce() {
        ignoresCancel = true;
        ignoresForce = true;
    }

    @Override
    public synchronized void breakPath() {
        breakPending = true;
        open();
    }

    @Override
    public boolean pulls() {
        return pulls;
    }

    @Override
    public boolean stopsReaders() {
        return stopsReaders;
    }
}
