package io.kvbridge.spi;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A position in {@link Runs}. It allocates nothing for each run, and one thread uses it at a time. */
public final class RunCursor {
    private static final int GROUP_RUNS = 32;
    /** A group must still be in the first-level cache when it is copied. */
    private static final long GROUP_BYTES = 16 << 10;

    private static final long LOAD_STRIDE_BYTES = 64;
    private static final long[] NO_GROUP = {};

    private final Runs runs;
    private long position;

    private int plane;
    private long planeAddress;
    private long strideBytes;
    private long runOffset;
    private long runLength;
    private long runStride;
    private long runsPerBlock;
    private MemorySegment segment = MemorySegment.NULL;

    private int block;
    private long run;
    private long within;

    private long[] group = NO_GROUP;
    /** Keeps the compiler from dropping the loads that warm a group. */
    @SuppressWarnings("UnusedVariable")
    private int loaded;

    RunCursor(Runs runs, long position) {
        this.runs = runs;
        seek(position);
    }

    public Runs runs() {
        return runs;
    }

    /** How many bytes lie before the cursor. */
    public long position() {
        return position;
    }

    public void seek(long to) {
        position = to;
        if (to >= runs.bytes()) {
            return;
        }
        enter(runs.planeAt(to));
        long inPlane = to - runs.planeStart(plane);
        long runsBefore = inPlane / runLength;
        within = inPlane - runsBefore * runLength;
        block = (int) (runsBefore / runsPerBlock);
        run = runsBefore - block * runsPerBlock;
    }

    /** The position, among the blocks of the runs, of the one that the next byte lies in. */
    public int block() {
        return block;
    }

    /** The stride of the plane that the next byte lies in. */
    public long strideBytes() {
        return strideBytes;
    }

    /** The address of the next byte. */
    public long address() {
        return planeAddress + offsetInPlane();
    }

    /** The memory of the plane that the next byte lies in, if the CPU may touch it. */
    public MemorySegment segment() {
        return segment;
    }

    /** Where the next byte lies within {@link #segment}. */
    public long offsetInPlane() {
        return runs.blockIds[runs.firstBlock + block] * strideBytes + runOffset + run * runStride + within;
    }

    /** How many bytes, up to {@code limit}, lie side by side from here on. Neighbouring blocks of a plane merge. */
    public long contiguous(long limit) {
        long bytes = runLength - within;
        if (runLength == strideBytes) {
            int[] ids = runs.blockIds;
            int end = runs.firstBlock + runs.blockCount;
            for (int i = runs.firstBlock + block + 1; bytes < limit && i < end && ids[i] == ids[i - 1] + 1; i++) {
                bytes += runLength;
            }
        }
        return Math.min(bytes, limit);
    }

    public void advance(long bytes) {
        long reached = within + bytes;
        if (reached > runLength) {
            seek(position + bytes);
            return;
        }
        position += bytes;
        within = reached;
        if (reached == runLength) {
            nextRun();
        }
    }

    /** Copies the next bytes of host memory to a buffer, and advances. */
    public void copyTo(MemorySegment buffer, long offset, long bytes) {
        copy(buffer, offset, bytes, true);
    }

    /** Copies a buffer to the next bytes of host memory, and advances. */
    public void copyFrom(MemorySegment buffer, long offset, long bytes) {
        copy(buffer, offset, bytes, false);
    }

    private void copy(MemorySegment buffer, long offset, long bytes, boolean toBuffer) {
        for (long end = offset + bytes; offset < end; ) {
            long step = contiguous(end - offset);
            if (step == runLength && step <= GROUP_BYTES / 2 && 2 * step <= end - offset) {
                step = copyGroup(buffer, offset, end - offset, toBuffer);
            } else {
                copyRun(segment, offsetInPlane(), buffer, offset, step, toBuffer);
                advance(step);
            }
            offset += step;
        }
    }

    /**
     * Copies several whole runs of one plane, and returns their bytes. Copied one after another, each scattered run
     * would wait alone for its page walk and its cache misses. Loading a byte of each line of the whole group first
     * lets the CPU wait for all of them at once; Java has no prefetch instruction.
     */
    private long copyGroup(MemorySegment buffer, long offset, long mostBytes, boolean toBuffer) {
        if (group.length == 0) {
            group = new long[GROUP_RUNS];
        }
        long[] starts = group;
        MemorySegment memory = segment;
        long length = runLength;
        long leftInPlane = (runs.blockCount - block) * runsPerBlock - run;
        int count = (int) Math.min(Math.min(GROUP_RUNS, leftInPlane), Math.min(mostBytes, GROUP_BYTES) / length);
        for (int i = 0; i < count; i++) {
            starts[i] = offsetInPlane();
            position += length;
            nextRun();
        }
        int sum = 0;
        for (long line = 0; line < length; line += LOAD_STRIDE_BYTES) {
            for (int i = 0; i < count; i++) {
                sum += memory.get(ValueLayout.JAVA_BYTE, starts[i] + line);
            }
        }
        loaded = sum;
        for (int i = 0; i < count; i++) {
            copyRun(memory, starts[i], buffer, offset + i * length, length, toBuffer);
        }
        return count * length;
    }

    private static void copyRun(
            MemorySegment memory, long start, MemorySegment buffer, long offset, long bytes, boolean toBuffer) {
        if (toBuffer) {
            MemorySegment.copy(memory, start, buffer, offset, bytes);
        } else {
            MemorySegment.copy(buffer, offset, memory, start, bytes);
        }
    }

    /** How many blocks of this plane follow that are one run each; 0 unless the cursor stands at the start of one. */
    int blocksAhead() {
        return within == 0 && runsPerBlock == 1 ? runs.blockCount - block : 0;
    }

    long runLength() {
        return runLength;
    }

    /** Passes at least one of the {@link #blocksAhead}. */
    void skipBlocks(int count) {
        position += count * runLength;
        block += count - 1;
        nextRun();
    }

    private void nextRun() {
        within = 0;
        if (++run == runsPerBlock) {
            run = 0;
            if (++block == runs.blockCount && position < runs.bytes()) {
                block = 0;
                enter(plane + 1);
            }
        }
    }

    private void enter(int index) {
        Memory.Area area = runs.planes.get(index);
        Runs.Pattern pattern = runs.pattern();
        plane = index;
        planeAddress = area.address();
        strideBytes = area.strideBytes();
        segment = area.segment() == null ? MemorySegment.NULL : area.segment();
        runOffset = pattern == null ? 0 : pattern.offset();
        runLength = pattern == null ? area.blockBytes() : pattern.length();
        runStride = pattern == null ? 0 : pattern.stride();
        runsPerBlock = pattern == null ? 1 : pattern.count();
    }
}
