package io.kvbridge.transport.nixl.internal;

import io.kvbridge.spi.Completion;
import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * One read from a peer, cut into windows. Only its reader's thread touches it.
 *
 * <pre>
 * posting --all windows succeeded--------------------------------------&gt; stopped
 *    |  \--agent destroyed: go back to the oldest unproven window--&gt; posting
 *    \--failed--&gt; draining --its windows succeeded, or agent destroyed--&gt; stopped
 * </pre>
 */
final class Pull {
    /** Two, so that the wire has work while the next one is made. */
    private static final int MAX_WINDOWS = 2;

    private final Link link;
    private final @Nullable Route route;
    private final Completion completion;
    private final ArrayDeque<Window> unproven = new ArrayDeque<>(MAX_WINDOWS);
    private long posted;
    private boolean failed;
    private boolean erred;
    private boolean interrupted;

    /** @param route null to do no more than load the peer's metadata */
    Pull(Link link, @Nullable Route route, Completion completion) {
        this.link = link;
        this.route = route;
        this.completion = completion;
    }

    Link link() {
        return link;
    }

    @Nullable
    Route route() {
        return route;
    }

    long posted() {
        return posted;
    }

    /** Whether NIXL may be writing to its destination. */
    boolean inFlight() {
        return !unproven.isEmpty();
    }

    /** Whether it is in flight, and may yet stop by itself. */
    boolean draining() {
        return inFlight() && !erred;
    }

    boolean wantsToPost() {
        return hasMore() && unproven.size() < MAX_WINDOWS;
    }

    boolean done() {
        return !hasMore() && !inFlight();
    }

    /** After an exception the window stays unproven until {@link #abandonWindows}. */
    void post(Window window) throws IOException {
        unproven.add(window);
        posted = window.end();
        erred = true;
        boolean succeeded = window.post();
        erred = false;
        if (succeeded && unproven.size() == 1) {
            unproven.remove().release();
        }
    }

    /** Says whether a window has succeeded. After an exception it stays unproven until {@link #abandonWindows}. */
    boolean poll() throws IOException {
        if (!draining()) {
            return false;
        }
        erred = true;
        boolean succeeded = unproven.element().poll();
        erred = false;
        if (succeeded) {
            unproven.remove().release();
        }
        return succeeded;
    }

    /** Notes that the peer's metadata has loaded, which is all that a pull with no route waits for. */
    void connected() {
        posted = 1;
    }

    void fail(String cause) {
        if (!failed) {
            failed = true;
            completion.failed(cause);
        }
    }

    /** Releases the windows in flight, which go on until the agent is destroyed. Unless it has failed, it repeats them. */
    void abandonWindows() {
        if (inFlight()) {
            posted = unproven.element().start();
            interrupted = true;
            erred = false;
            while (inFlight()) {
                unproven.remove().release();
            }
        }
    }

    /** Gives the proof. A copy that a destroyed agent had queued on a GPU outlives it, so there the device must drain. */
    void stop() {
        Memory memory = route == null ? null : route.registration().memory();
        if (interrupted && memory != null && !memory.onHost()) {
            memory.device().synchronize(completion);
        } else {
            completion.stopped();
        }
    }

    private boolean hasMore() {
        return !failed && posted < (route == null ? 1 : route.bytes());
    }
}
