package io.kvbridge.transport.nixl.internal;

import io.kvbridge.bindings.generated.nixl.nixl_h;
import io.kvbridge.spi.Memory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One agent's prepared lists for the planes of one owner. A list names every block of a plane, so that a request needs
 * only block ids.
 *
 * <p>Preparing every plane at the start would cost planes times blocks. So a plane gets its list only once as many of
 * its blocks have been read as the list would hold, and preparing never costs more than the reads already have.
 *
 * <p>A list points into its owner's metadata or registration, and using it once that is gone crashes the process.
 */
final class PreparedLists {
    /** The owner's name for the agent's own memory. */
    static final String LOCAL = "";

    private static final int MAX_BLOCKS = 1 << 20;

    private static final class Plane {
        long blocksRead;

        @Nullable
        MemorySegment list;
    }

    private final Agent agent;
    private final String owner;
    private final MemoryLocation location;
    private final int blocks;
    private final Map<Long, Plane> planes = new HashMap<>();

    PreparedLists(Agent agent, String owner, MemoryLocation location, int blocks) {
        this.agent = agent;
        this.owner = owner;
        this.location = location;
        this.blocks = blocks;
    }

    /** Counts blocks that are about to be read, and returns the plane's list if it has earned one. */
    @Nullable
    MemorySegment use(Memory.Area area, int blocksToRead) throws IOException {
        Plane plane = planes.computeIfAbsent(area.address(), _ -> new Plane());
        if (plane.list == null && plane.blocksRead >= blocks && blocks <= MAX_BLOCKS) {
            plane.list = prepare(area);
        }
        plane.blocksRead += blocksToRead;
        return plane.list;
    }

    void release() {
        for (Plane plane : planes.values()) {
            if (plane.list != null) {
                nixl_h.nixl_capi_release_xfer_dlist_handle(agent.handle(), plane.list);
                plane.list = null;
            }
        }
        planes.clear();
    }

    private MemorySegment prepare(Memory.Area area) throws IOException {
        try (Arena arena = Arena.ofConfined();
                DescriptorList list = new DescriptorList(location)) {
            for (int block = 0; block < blocks; block++) {
                list.add(area.address() + block * area.strideBytes(), area.blockBytes());
            }
            return Status.pointer(
                    "prepare a list of a plane's blocks",
                    out -> nixl_h.nixl_capi_prep_xfer_dlist(
                            agent.handle(), arena.allocateFrom(owner), list.handle(), out, MemorySegment.NULL));
        }
    }
}
