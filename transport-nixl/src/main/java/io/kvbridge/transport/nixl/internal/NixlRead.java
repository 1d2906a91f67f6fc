package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One read from a peer, cut into windows. Only its reader's thread touches it.
 *
 * <pre>
 * posting --all windows proven-----------------------------------------&gt; stopped
 *    |   \--agent destroyed: go back to the oldest unproven window--&gt; posting
 *    \--failed--&gt; draining --its windows proven, or agent destroyed--&gt; stopped
 * </pre>
 *
 * <p>NIXL watches only the last range of a request. Over UCX's cma transport it reports success although an earlier range
 * failed, but it refuses every request that is posted afterwards. So a window of several ranges is proven only by the
 * success of a request that was posted after it ended. That is a later window, or else a short read made for the purpose.
 */
final class NixlRead {
    /** Two, so that the wire has work while the next one is made. */
    private static final int MAX_WINDOWS = 2;

    private final PeerConnection connection;
    private final @Nullable ReadPlan plan;
    private final Completion completion;
    private final ArrayDeque<Posted> windows = new ArrayDeque<>(MAX_WINDOWS);

    // Offsets into the read's bytes: proven <= reported <= posted.
    private long proven;
    private long reported;
    private long posted;

    private boolean failed;
    private boolean stopped;
    private boolean inError;
    private boolean interrupted;

    /** @param proves how far NIXL had reported success when the window was posted */
    private record Posted(Window window, long proves) {}

    /** @param plan null to do no more than load the peer's metadata */
    NixlRead(PeerConnection connection, @Nullable ReadPlan plan, Completion completion) {
        this.connection = connection;
        this.plan = plan;
        this.completion = completion;
    }

    PeerConnection connection() {
        return connection;
    }

    @Nullable
    ReadPlan plan() {
        return plan;
    }

    long posted() {
        return posted;
    }

    /** Whether NIXL may be writing to its destination. */
    boolean inFlight() {
        return proven < posted || !windows.isEmpty();
    }

    /** Whether it is in flight, and may yet stop by itself. */
    boolean draining() {
        return inFlight() && !inError;
    }

    boolean wantsToPost() {
        return hasMore() && windows.size() < MAX_WINDOWS;
    }

    /** Whether only a further request can prove what NIXL has reported. */
    boolean needsCheck() {
        return draining() && windows.isEmpty();
    }

    boolean done() {
        return !hasMore() && !inFlight();
    }

    /** After an exception the window stays unproven until {@link #agentDestroyed}. */
    void post(Window window) throws IOException {
        windows.add(new Posted(window, reported));
        posted = window.end();
        inError = true;
        boolean succeeded = window.request().post();
        inError = false;
        if (succeeded && windows.size() == 1) {
            oldestSucceeded();
        }
    }

    /** Reads a few of the unproven bytes again. */
    void postCheck(Agent agent) throws IOException {
        inError = true;
        ReadRequest check = Objects.requireNonNull(plan).check(proven, reported, agent, connection.peer());
        post(new Window(reported, reported, check, false));
    }

    /** Says whether a window has succeeded. After an exception it stays unproven until {@link #agentDestroyed}. */
    boolean poll() throws IOException {
        if (inError || windows.isEmpty()) {
            return false;
        }
        inError = true;
        boolean succeeded = windows.element().window.request().poll();
        inError = false;
        if (succeeded) {
            oldestSucceeded();
        }
        return succeeded;
    }

    /** Notes that the peer's metadata has loaded, which is all that a read with no plan waits for. */
    void connected() {
        posted = 1;
        proven = 1;
    }

    void fail(String cause) {
        if (!failed && !stopped) {
            failed = true;
            completion.failed(cause);
        }
    }

    /** Its requests went with the agent. Unless it has failed, it repeats what was unproven. */
    void agentDestroyed() {
        if (inFlight()) {
            windows.clear();
            posted = proven;
            reported = proven;
            interrupted = true;
            inError = false;
        }
    }

    /**
     * Gives the proof. A copy that a destroyed agent had queued on a GPU outlives it, so there the device must
     * finish its work first. If it throws, call it again.
     */
    void stop() {
        if (stopped) {
            return;
        }
        Memory memory = plan == null ? null : plan.registration().memory();
        if (interrupted && memory != null && !memory.onHost()) {
            memory.device().synchronize(completion);
        } else {
            completion.stopped();
        }
        stopped = true;
    }

    private void oldestSucceeded() {
        Posted oldest = windows.remove();
        reported = oldest.window.end();
        proven = Math.max(proven, oldest.proves);
        if (!oldest.window.scattered() && proven == oldest.window.start()) {
            proven = reported;
        }
        oldest.window.request().release();
    }

    private boolean hasMore() {
        return !failed && posted < (plan == null ? 1 : plan.bytes());
    }
}
