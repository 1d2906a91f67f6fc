package io.kvbridge.spi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** Copies between a cursor's runs and one stretch of other memory. Short runs go in groups, whose misses overlap. */
final class RunCopier {
    /** A warmed group must still be in the core's own cache when it is copied. */
    private static final long GROUP_BYTES = 32 << 10;

    /** The CPU's own prefetching does better on longer runs. */
    private static final long MAX_GROUPED_BYTES = 8 << 10;

    private static final int GROUP_RUNS = 256;

    private static final long LINE_BYTES = 64;

    private static final long[] NO_STARTS = {};

    private final RunCursor cursor;
    private long[] starts = NO_STARTS;

    /** Keeps the compiler from dropping the loads that warm a group. */
    @SuppressWarnings("UnusedVariable")
    private int loaded;

    RunCopier(RunCursor cursor) {
        this.cursor = cursor;
    }

    /** Advances the cursor. See {@link RawCopy#serves} for {@code otherOwned}. */
    void copy(MemorySegment other, boolean otherOwned, long offset, long bytes, boolean toOther) {
        Objects.checkFromIndexSize(offset, bytes, other.byteSize());
        boolean rawOther = RawCopy.serves(other, otherOwned);
        for (long end = offset + bytes; offset < end; ) {
            boolean raw =
                    rawOther && RawCopy.serves(cursor.segment(), cursor.runs().owned());
            long step = cursor.contiguous(Math.min(end - offset, RawCopy.MAX_BYTES));
            if (step == cursor.runLength() && step <= MAX_GROUPED_BYTES && 2 * step <= end - offset) {
                step = copyGroup(raw, other, offset, end - offset, toOther);
            } else {
                copyRun(raw, cursor.segment(), cursor.offsetInPlane(), other, offset, step, toOther);
                cursor.advance(step);
            }
            offset += step;
        }
    }

    /** Copies several whole runs of one plane, and returns their bytes. */
    private long copyGroup(boolean raw, MemorySegment other, long offset, long mostBytes, boolean toOther) {
        MemorySegment plane = cursor.segment();
        long length = cursor.runLength();
        int count = groupSize(mostBytes);
        takeGroup(count);
        if (raw) {
            copyRaw(plane, count, length, other.address() + offset, toOther);
        } else {
            for (int i = 0; i < count; i++) {
                copyRun(false, plane, starts[i], other, offset + i * length, length, toOther);
            }
        }
        return count * length;
    }

    /**
     * Copies several whole runs to those of another cursor, if both stand at scattered short runs of one length. It
     * returns their bytes, or 0.
     */
    long copyGroupTo(RunCopier other, long mostBytes) {
        RunCursor to = other.cursor;
        long length = cursor.runLength();
        if (length != to.runLength()
                || length > MAX_GROUPED_BYTES
                || !cursor.atStartOfRun()
                || !to.atStartOfRun()
                || 2 * length > mostBytes
                || cursor.contiguous(GROUP_BYTES) == GROUP_BYTES
                || to.contiguous(GROUP_BYTES) == GROUP_BYTES) {
            return 0;
        }
        MemorySegment source = cursor.segment();
        MemorySegment target = to.segment();
        int count = Math.min(groupSize(mostBytes), other.groupSize(mostBytes));
        takeGroup(count);
        other.takeGroup(count);
        if (RawCopy.serves(source, cursor.runs().owned())
                && RawCopy.serves(target, to.runs().owned())) {
            long[] from = addresses(source, count, length);
            long[] into = other.addresses(target, count, length);
            for (int i = 0; i < count; i++) {
                RawCopy.copy(from[i], into[i], length);
            }
        } else {
            for (int i = 0; i < count; i++) {
                MemorySegment.copy(source, starts[i], target, other.starts[i], length);
            }
        }
        return count * length;
    }

    private int groupSize(long mostBytes) {
        return (int) Math.min(
                Math.min(GROUP_RUNS, cursor.runsLeftInPlane()), Math.min(GROUP_BYTES, mostBytes) / cursor.runLength());
    }

    /** Passes the next runs, notes where they start, and warms them. */
    private void takeGroup(int count) {
        MemorySegment plane = cursor.segment();
        long length = cursor.runLength();
        if (starts.length < count) {
            starts = new long[count];
        }
        cursor.takeRuns(starts, count);
        warm(plane, count, length);
    }

    /** Checks that the group lies in its plane, and turns its starts into addresses. */
    private long[] addresses(MemorySegment plane, int count, long length) {
        long[] at = starts;
        long bound = plane.byteSize() - length + 1;
        for (int i = 0; i < count; i++) {
            at[i] = plane.address() + Objects.checkIndex(at[i], bound);
        }
        return at;
    }

    private void copyRaw(MemorySegment plane, int count, long length, long other, boolean toOther) {
        long[] at = addresses(plane, count, length);
        if (toOther) {
            for (int i = 0; i < count; i++, other += length) {
                RawCopy.copy(at[i], other, length);
            }
        } else {
            for (int i = 0; i < count; i++, other += length) {
                RawCopy.copy(other, at[i], length);
            }
        }
    }

    /**
     * Copied one after another, each scattered run would wait alone for its page walk and its cache misses. Loading a
     * byte of each line of the group first has the CPU wait for all at once; Java has no prefetch instruction. Four
     * neighbouring lines go together, since they share a page walk; a loop over a run's lines is too short to pay.
     */
    private void warm(MemorySegment plane, int count, long length) {
        long[] at = starts;
        int sum = 0;
        long line = 0;
        for (; line + 3 * LINE_BYTES < length; line += 4 * LINE_BYTES) {
            for (int i = 0; i < count; i++) {
                long first = at[i] + line;
                sum += plane.get(JAVA_BYTE, first)
                        + plane.get(JAVA_BYTE, first + LINE_BYTES)
                        + plane.get(JAVA_BYTE, first + 2 * LINE_BYTES)
                        + plane.get(JAVA_BYTE, first + 3 * LINE_BYTES);
            }
        }
        for (; line < length; line += LINE_BYTES) {
            for (int i = 0; i < count; i++) {
                sum += plane.get(JAVA_BYTE, at[i] + line);
            }
        }
        loaded = sum;
    }

    private static void copyRun(
            boolean raw,
            MemorySegment plane,
            long start,
            MemorySegment other,
            long offset,
            long bytes,
            boolean toOther) {
        if (raw) {
            long run = plane.address() + Objects.checkFromIndexSize(start, bytes, plane.byteSize());
            long stretch = other.address() + offset;
            RawCopy.copy(toOther ? run : stretch, toOther ? stretch : run, bytes);
        } else if (toOther) {
            MemorySegment.copy(plane, start, other, offset, bytes);
        } else {
            MemorySegment.copy(other, offset, plane, start, bytes);
        }
    }
}
