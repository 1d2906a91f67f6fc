package io.kvbridge.gpu.device;

import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.bindings.threads.Task;
import io.kvbridge.gpu.driver.Driver;
import io.kvbridge.spi.Completion;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The pending gates of one device, on its thread. They form a list that needs no memory to join. */
final class Gates {
    private static final Logger LOG = LoggerFactory.getLogger(Gates.class);

    // A prompt has a gate for each layer. Polling them all takes at most a fifth of the time, and copies get the rest.
    private static final int REST_PER_POLL = 4;

    private final Runnable release;
    private @Nullable Pending first;
    private @Nullable Pending last;
    private long nextPollNanos = System.nanoTime();

    /** One gate. It is made before its event, so that nothing can fail between recording that and watching it. */
    final class Pending {
        final Task add = new Task(() -> add(this));
        Driver.@Nullable Event event;
        private final Completion completion;
        private boolean failed;
        private @Nullable Pending next;

        Pending(Completion completion) {
            this.completion = completion;
        }
    }

    Gates(Runnable release) {
        this.release = release;
    }

    boolean pending() {
        return first != null;
    }

    /** True if a gate opened. If it throws, call it again. */
    boolean poll() {
        if (first == null || System.nanoTime() - nextPollNanos < 0) {
            return false;
        }
        long start = System.nanoTime();
        boolean opened = false;
        Pending before = null;
        for (Pending gate = first; gate != null; gate = gate.next) {
            if (done(gate)) {
                remove(before, gate);
                open(gate);
                opened = true;
            } else {
                before = gate;
            }
        }
        long end = System.nanoTime();
        nextPollNanos = opened ? end : end + Math.min(REST_PER_POLL * (end - start), 1_000_000);
        return opened;
    }

    private void add(Pending gate) {
        if (last == null) {
            first = gate;
        } else {
            last.next = gate;
        }
        last = gate;
    }

    private void remove(@Nullable Pending before, Pending gate) {
        if (before == null) {
            first = gate.next;
        } else {
            before.next = gate.next;
        }
        last = gate.next == null ? before : last;
    }

    private static boolean done(Pending gate) {
        try {
            return Objects.requireNonNull(gate.event).done();
        } catch (IOException e) {
            if (!gate.failed) {
                gate.failed = true;
                gate.completion.failed(Shortage.describe(e));
            }
            return false;
        }
    }

    private void open(Pending gate) {
        try {
            Objects.requireNonNull(gate.event).close();
        } catch (IOException e) {
            LOG.warn("A gate's event was not freed: {}", e.getMessage());
        } finally {
            release.run();
            gate.completion.stopped();
        }
    }
}
