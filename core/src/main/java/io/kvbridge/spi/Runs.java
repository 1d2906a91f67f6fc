package io.kvbridge.spi;

import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of one side of a copy, in order: plane by plane, within a plane block by block, and within a block run by
 * run. Its size follows planes plus blocks; a {@link RunCursor} expands it. Immutable, and it shares the block ids.
 */
public final class Runs {
    private static final int[] FIRST_BLOCK = {0};

    final List<Memory.Area> planes;
    final int[] blockIds;
    final int firstBlock;
    final int blockCount;
    private final @Nullable Memory memory;
    private final @Nullable Pattern pattern;
    private final long[] planeEnds;

    /** {@code count} runs of {@code length} bytes within each block, from {@code offset} on and {@code stride} apart. */
    public record Pattern(long offset, long length, long stride, long count) {}

    /**
     * Describes the blocks {@code blockIds[firstBlock]} and following.
     *
     * @param memory null if the addresses are a peer's
     * @param pattern null for whole blocks
     */
    public Runs(
            @Nullable Memory memory,
            List<Memory.Area> planes,
            int[] blockIds,
            int firstBlock,
            int blockCount,
            @Nullable Pattern pattern) {
        this.memory = memory;
        this.planes = planes;
        this.blockIds = blockIds;
        this.firstBlock = firstBlock;
        this.blockCount = blockCount;
        this.pattern = pattern;
        planeEnds = new long[planes.size()];
        long end = 0;
        for (int plane = 0; plane < planeEnds.length; plane++) {
            end = Math.addExact(end, Math.multiplyExact(blockCount, sliceBytes(plane)));
            planeEnds[plane] = end;
        }
    }

    /** One run, {@code offset} bytes into the first plane of some memory. */
    public static Runs flat(Memory memory, long offset, long bytes) {
        return new Runs(memory, memory.planes().subList(0, 1), FIRST_BLOCK, 0, 1, new Pattern(offset, bytes, bytes, 1));
    }

    /** The memory that they lie in; null if it is a peer's. */
    public @Nullable Memory memory() {
        return memory;
    }

    public List<Memory.Area> planes() {
        return planes;
    }

    public int blockCount() {
        return blockCount;
    }

    public int blockId(int position) {
        return blockIds[firstBlock + position];
    }

    public IntBuffer blockIds() {
        return IntBuffer.wrap(blockIds, firstBlock, blockCount).asReadOnlyBuffer();
    }

    /** Null for whole blocks. */
    public @Nullable Pattern pattern() {
        return pattern;
    }

    public long bytes() {
        return planeEnds.length == 0 ? 0 : planeEnds[planeEnds.length - 1];
    }

    /** The typical length of a run, judged by the first plane and a sample of its blocks. */
    public long typicalRunBytes() {
        if (bytes() == 0) {
            return 0;
        }
        Memory.Area plane = planes.getFirst();
        if (sliceBytes(0) != plane.strideBytes()) {
            return pattern == null ? plane.blockBytes() : pattern.length();
        }
        int sampled = Math.min(blockCount, 256);
        int runs = 1;
        for (int i = 1; i < sampled; i++) {
            runs += blockId(i) == blockId(i - 1) + 1 ? 0 : 1;
        }
        return plane.blockBytes() * sampled / runs;
    }

    /** A cursor at this offset into the bytes. */
    public RunCursor cursor(long offset) {
        return new RunCursor(this, offset);
    }

    boolean owned() {
        return memory != null && memory.owned;
    }

    long sliceBytes(int plane) {
        return pattern == null ? planes.get(plane).blockBytes() : pattern.length() * pattern.count();
    }

    long planeStart(int plane) {
        return plane == 0 ? 0 : planeEnds[plane - 1];
    }

    /** The plane that holds this offset, which is less than {@link #bytes}. */
    int planeAt(long offset) {
        int found = Arrays.binarySearch(planeEnds, offset);
        return found >= 0 ? found + 1 : -found - 1;
    }
}
