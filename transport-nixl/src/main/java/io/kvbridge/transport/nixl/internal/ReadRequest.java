package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.kvbridge.bindings.generated.nixl.nixl_h;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One native read. Only its success proves that it has stopped: an error does not, and nor does its release.
 */
final class ReadRequest {
    private static final String MAKE = "make a read; both sides' ranges must lie within registered memory";

    private final Agent agent;
    private final MemorySegment handle;

    // The agent's requests form a list, which needs no memory to join, so that no shortage can lose one.
    private @Nullable ReadRequest newer;
    private @Nullable ReadRequest older;
    private boolean released;

    private ReadRequest(Agent agent, MemorySegment handle) {
        this.agent = agent;
        this.handle = handle;
        older = agent.newestRequest;
        if (older != null) {
            older.newer = this;
        }
        agent.newestRequest = this;
    }

    static ReadRequest ofRanges(Agent agent, String peer, DescriptorList from, DescriptorList to) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            return new ReadRequest(
                    agent,
                    Status.pointer(
                            MAKE,
                            out -> nixl_h.nixl_capi_create_xfer_req(
                                    agent.handle(),
                                    nixl_h.NIXL_CAPI_XFER_OP_READ(),
                                    to.handle(),
                                    from.handle(),
                                    arena.allocateFrom(peer),
                                    out,
                                    NULL)));
        }
    }

    /** Reads between two prepared lists; the ids are native arrays of as many {@code int}s. */
    static ReadRequest ofBlocks(
            Agent agent, MemorySegment from, MemorySegment fromIds, MemorySegment to, MemorySegment toIds)
            throws IOException {
        long count = fromIds.byteSize() / JAVA_INT.byteSize();
        return new ReadRequest(
                agent,
                Status.pointer(
                        MAKE,
                        out -> nixl_h.nixl_capi_make_xfer_req(
                                agent.handle(),
                                nixl_h.NIXL_CAPI_XFER_OP_READ(),
                                to,
                                toIds,
                                count,
                                from,
                                fromIds,
                                count,
                                out,
                                NULL)));
    }

    /** Starts it, and says whether it has already succeeded. It may block until then. */
    boolean post() throws IOException {
        return succeeded(nixl_h.nixl_capi_post_xfer_req(agent.handle(), handle, NULL));
    }

    /** Drives the agent, and says whether this has succeeded. */
    boolean poll() throws IOException {
        if (released) {
            throw new IOException("the NIXL request has been released");
        }
        return succeeded(nixl_h.nixl_capi_get_xfer_status(agent.handle(), handle));
    }

    /** This stops no bytes. */
    void release() {
        if (released) {
            return;
        }
        released = true;
        if (older != null) {
            older.newer = newer;
        }
        if (newer != null) {
            newer.older = older;
        } else {
            agent.newestRequest = older;
        }
        if (nixl_h.nixl_capi_release_xfer_req(agent.handle(), handle) == nixl_h.NIXL_CAPI_SUCCESS()) {
            nixl_h.nixl_capi_destroy_xfer_req(handle);
        }
    }

    private static boolean succeeded(int status) throws IOException {
        return Status.check(status, "read from the peer, which may be gone") == nixl_h.NIXL_CAPI_SUCCESS();
    }
}
