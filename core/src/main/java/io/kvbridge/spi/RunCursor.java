package io.kvbridge.spi;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A position in {@link Runs}. It allocates nothing for each run, and one thread uses it at a time. */
public final class RunCursor {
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

    private @Nullable RunCopier copier;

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

    /** Copies the next bytes of host memory to a buffer that nothing frees meanwhile, and advances. */
    public void copyTo(MemorySegment buffer, long offset, long bytes) {
        copier().copy(buffer, true, offset, bytes, true);
    }

    /** Copies a buffer that nothing frees meanwhile to the next bytes of host memory, and advances. */
    public void copyFrom(MemorySegment buffer, long offset, long bytes) {
        copier().copy(buffer, true, offset, bytes, false);
    }

    /** Copies the next bytes of host memory to those of another cursor, and advances both. */
    public void copyTo(RunCursor to, long bytes) {
        while (bytes > 0) {
            long grouped = copier().copyGroupTo(to.copier(), bytes);
            if (grouped > 0) {
                bytes -= grouped;
                continue;
            }
            long ownRun = contiguous(bytes);
            long otherRun = ownRun == bytes ? 0 : to.contiguous(bytes);
            RunCursor longer = ownRun >= otherRun ? this : to;
            RunCursor shorter = ownRun >= otherRun ? to : this;
            long step = Math.max(ownRun, otherRun);
            shorter.copier().copy(longer.segment, longer.runs.owned(), longer.offsetInPlane(), step, ownRun < otherRun);
            longer.advance(step);
            bytes -= step;
        }
    }

    private RunCopier copier() {
        if (copier == null) {
            copier = new RunCopier(this);
        }
        return copier;
    }

    boolean atStartOfRun() {
        return within == 0;
    }

    /** How many whole runs are left in this plane, if the cursor stands at the start of one. */
    long runsLeftInPlane() {
        return (runs.blockCount - block) * runsPerBlock - run;
    }

    /** Passes some of the {@link #runsLeftInPlane}, and notes where in the plane each starts. */
    void takeRuns(long[] starts, int count) {
        if (runsPerBlock == 1) {
            int[] ids = runs.blockIds;
            int first = runs.firstBlock + block;
            for (int i = 0; i < count; i++) {
                starts[i] = ids[first + i] * strideBytes + runOffset;
            }
            skipBlocks(count);
            return;
        }
        for (int i = 0; i < count; i++) {
            starts[i] = offsetInPlane();
            position += runLength;
            nextRun();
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
