package io.kvbridge.transport.nixl.internal;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a pull that one request reads.
 *
 * <p>NIXL watches only the last range of a request. Over UCX's cma transport, a request whose other ranges failed is
 * reported as a success, although the connection is broken from then on. So once a request of several ranges has
 * succeeded, one of its bytes is read again, and only the success of that check proves the window.
 */
final class Window {
    private final long start;
    private final long end;
    private ReadRequest request;
    private @Nullable ReadRequest check;
    private boolean succeeded;

    /** @param check null if the request has a single range */
    Window(long start, long end, ReadRequest request, @Nullable ReadRequest check) {
        this.start = start;
        this.end = end;
        this.request = request;
        this.check = check;
    }

    long start() {
        return start;
    }

    long end() {
        return end;
    }

    /** Starts it, and says whether it is already proven. It may block until then. */
    boolean post() throws IOException {
        succeeded = request.post();
        return succeeded && poll();
    }

    /** Says whether every byte has arrived. */
    boolean poll() throws IOException {
        succeeded = succeeded || request.poll();
        if (succeeded && check != null) {
            request.release();
            request = check;
            check = null;
            succeeded = false;
            return post();
        }
        return succeeded;
    }

    /** This stops no bytes. */
    void release() {
        request.release();
        if (check != null) {
            check.release();
        }
    }
}
