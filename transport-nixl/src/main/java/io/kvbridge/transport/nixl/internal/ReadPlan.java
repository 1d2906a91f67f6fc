package io.kvbridge.transport.nixl.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.kvbridge.spi.Memory;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What one read takes and where it goes. It makes the request for the window at any offset into its bytes. */
final class ReadPlan {
    /** A bridge's or a plain agent's memory. A plain agent has no key, since its metadata holds them all. */
    record Source(
            Runs runs,
            long start,
            MemoryLocation location,
            @Nullable NixlKey key) {}

    record Destination(Runs runs, long start, NixlRegistration registration) {}

    /** A position that is the start of a block. */
    private record Block(Memory.Area plane, Runs runs, int position) {
        static @Nullable Block at(Runs runs, long offset) {
            if (runs.pattern() != null) {
                return null;
            }
            for (Memory.Area plane : runs.planes()) {
                long planeBytes = plane.blockBytes() * runs.blockCount();
                if (offset < planeBytes) {
                    return offset % plane.blockBytes() == 0
                            ? new Block(plane, runs, (int) (offset / plane.blockBytes()))
                            : null;
                }
                offset -= planeBytes;
            }
            return null;
        }

        int leftInPlane() {
            return runs.blockCount() - position;
        }

        MemorySegment ids(int count, Arena arena) {
            MemorySegment ids = arena.allocate(JAVA_INT, count);
            for (int i = 0; i < count; i++) {
                ids.setAtIndex(JAVA_INT, i, runs.blockId(position + i));
            }
            return ids;
        }
    }

    private static final int MAX_RUNS = 4096;

    /**
     * Over RDMA, UCX has the source's CPU serve a read of up to 64 bytes into GPU memory. That would stall on a
     * source with no progress thread.
     */
    private static final long CHECK_BYTES = 256;

    /**
     * A request on prepared lists stays within one plane. Fewer blocks than this share one across planes instead.
     */
    private static final int MIN_PREPARED_BLOCKS = 32;

    private final Source source;
    private final Destination destination;
    private final long bytes;
    private final long windowBytes;

    ReadPlan(Source source, Destination destination, long bytes, long windowBytes) {
        this.source = source;
        this.destination = destination;
        this.bytes = bytes;
        this.windowBytes = windowBytes;
    }

    long bytes() {
        return bytes;
    }

    @Nullable
    NixlKey key() {
        return source.key();
    }

    NixlRegistration registration() {
        return destination.registration();
    }

    /** @param remote null if the source's planes cannot be prepared, because their extent is unknown */
    Window window(long offset, Agent agent, String peer, @Nullable PreparedLists remote, PreparedLists local)
            throws IOException {
        Window prepared = remote == null ? null : ofBlocks(offset, agent, remote, local);
        return prepared != null ? prepared : ofRanges(offset, bytes, MAX_RUNS, agent, peer);
    }

    /** A request of one short range, within the bytes from {@code start} up to {@code end}. */
    ReadRequest check(long start, long end, Agent agent, String peer) throws IOException {
        return ofRanges(start, Math.min(end, start + CHECK_BYTES), 1, agent, peer)
                .request();
    }

    private @Nullable Window ofBlocks(long offset, Agent agent, PreparedLists remote, PreparedLists local)
            throws IOException {
        Block from = Block.at(source.runs(), source.start() + offset);
        Block to = Block.at(destination.runs(), destination.start() + offset);
        if (from == null
                || to == null
                || from.plane().blockBytes() != to.plane().blockBytes()) {
            return null;
        }
        long blockBytes = from.plane().blockBytes();
        int count = (int) Math.min(
                Math.min(MAX_RUNS, Math.min(from.leftInPlane(), to.leftInPlane())),
                Math.min(windowBytes, bytes - offset) / blockBytes);
        if (count < MIN_PREPARED_BLOCKS) {
            return null;
        }
        MemorySegment fromList = remote.use(from.plane(), count);
        MemorySegment toList = local.use(to.plane(), count);
        if (fromList == null || toList == null) {
            return null;
        }
        try (Arena arena = Arena.ofConfined()) {
            ReadRequest request =
                    ReadRequest.ofBlocks(agent, fromList, from.ids(count, arena), toList, to.ids(count, arena));
            return new Window(offset, offset + count * blockBytes, request, true);
        }
    }

    private Window ofRanges(long offset, long limit, int maxRuns, Agent agent, String peer) throws IOException {
        RunPairs pairs = new RunPairs(
                source.runs().cursor(source.start() + offset),
                destination.runs().cursor(destination.start() + offset),
                limit - offset);
        try (DescriptorList from = new DescriptorList(source.location());
                DescriptorList to = new DescriptorList(registration().regions().location())) {
            long taken = 0;
            int runs = 0;
            for (; runs < maxRuns && taken < windowBytes && pairs.next(windowBytes); runs++) {
                from.add(pairs.fromAddress(), pairs.length());
                to.add(pairs.toAddress(), pairs.length());
                taken += pairs.length();
            }
            return new Window(offset, offset + taken, ReadRequest.ofRanges(agent, peer, from, to), runs > 1);
        }
    }
}
