package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.ArrayDeque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The pending gates of one device, on its thread. */
final class Gates {
    private static final Logger LOG = LoggerFactory.getLogger(Gates.class);
    // A prompt has a gate for each layer. Polling them all takes at most a fifth of the time, and copies get the rest.
    private static final int REST_PER_POLL = 4;

    private final Runnable release;
    private final ArrayDeque<Pending> pending = new ArrayDeque<>();
    private long nextPollNanos = System.nanoTime();

    private static final class Pending {
        final Driver.Event event;
        final Completion completion;
        boolean failed;

        Pending(Driver.Event event, Completion completion) {
            this.event = event;
            this.completion = completion;
        }
    }

    Gates(Runnable release) {
        this.release = release;
    }

    void add(Driver.Event event, Completion completion) {
        pending.addLast(new Pending(event, completion));
    }

    boolean pending() {
        return !pending.isEmpty();
    }

    /** True if a gate opened. */
    boolean poll() {
        if (pending.isEmpty() || System.nanoTime() - nextPollNanos < 0) {
            return false;
        }
        long start = System.nanoTime();
        boolean opened = false;
        for (int left = pending.size(); left > 0; left--) {
            Pending gate = pending.removeFirst();
            if (done(gate)) {
                open(gate);
                opened = true;
            } else {
                pending.addLast(gate);
            }
        }
        long end = System.nanoTime();
        nextPollNanos = opened ? end : end + Math.min(REST_PER_POLL * (end - start), 1_000_000);
        return opened;
    }

    private static boolean done(Pending gate) {
        try {
            return gate.event.done();
        } catch (IOException e) {
            if (!gate.failed) {
                gate.failed = true;
                gate.completion.failed(String.valueOf(e.getMessage()));
            }
            return false;
        }
    }

    private void open(Pending gate) {
        try {
            gate.event.close();
        } catch (IOException e) {
            LOG.warn("A gate's event was not freed: {}", e.getMessage());
        }
        release.run();
        gate.completion.stopped();
    }
}
