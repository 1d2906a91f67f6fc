package io.kvbridge.spi;

/**
 * Both sides of a copy, walked together as pairs of contiguous runs. It allocates nothing as it moves.
 *
 * {@snippet :
 * while (pairs.next(maxBytes)) {
 *     post(pairs.fromAddress(), pairs.toAddress(), pairs.length());
 * }
 * }
 */
public final class RunPairs {
    private final RunCursor from;
    private final RunCursor to;
    private final long bytes;
    private long remaining;
    private long fromAddress;
    private long toAddress;
    private long length;

    public RunPairs(RunCursor from, RunCursor to, long bytes) {
        this.from = from;
        this.to = to;
        this.bytes = bytes;
        remaining = bytes;
    }

    /** The source's cursor, which stands after the current pair. */
    public RunCursor from() {
        return from;
    }

    /** The destination's cursor, which stands after the current pair. */
    public RunCursor to() {
        return to;
    }

    public long bytes() {
        return bytes;
    }

    /** The bytes after the current pair. */
    public long remaining() {
        return remaining;
    }

    /** Moves to the next pair, of at most {@code maxBytes}; false at the end. */
    public boolean next(long maxBytes) {
        if (remaining == 0) {
            return false;
        }
        length = Math.min(maxBytes, remaining);
        // Each side looks only a little further than the other has reached, so that a long run is not scanned again
        // for every short one opposite it.
        for (long reach = 4096; reach < length; reach *= 16) {
            long common = to.contiguous(from.contiguous(reach));
            length = common < reach ? common : length;
        }
        length = to.contiguous(from.contiguous(length));
        fromAddress = from.address();
        toAddress = to.address();
        from.advance(length);
        to.advance(length);
        remaining -= length;
        return true;
    }

    /**
     * A short cut for the common case, in which both sides are blocks of one run each and of one length. It says how
     * many such pairs come next, which may be none, and merges no neighbours. Find them by the cursors
     * and their block ids, and pass them with {@link #skipBlocks}.
     */
    public int blocksAhead() {
        long blockBytes = from.runLength();
        if (remaining == 0 || blockBytes != to.runLength()) {
            return 0;
        }
        int blocks = Math.min(from.blocksAhead(), to.blocksAhead());
        return blocks * blockBytes <= remaining ? blocks : (int) (remaining / blockBytes);
    }

    public long blockBytes() {
        return from.runLength();
    }

    /** Passes some of the {@link #blocksAhead}. There is then no current pair. */
    public void skipBlocks(int count) {
        if (count > 0) {
            remaining -= count * from.runLength();
            from.skipBlocks(count);
            to.skipBlocks(count);
        }
    }

    /** Passes the next bytes, at most this many, and returns them with cursors of their own for another thread. */
    public RunPairs split(long maxBytes) {
        long taken = Math.min(maxBytes, remaining);
        RunPairs part =
                new RunPairs(from.runs().cursor(from.position()), to.runs().cursor(to.position()), taken);
        from.advance(taken);
        to.advance(taken);
        remaining -= taken;
        return part;
    }

    /** Cuts the current pair down to this length; the rest of it comes next. */
    public void shorten(long newLength) {
        long cut = length - newLength;
        from.seek(from.position() - cut);
        to.seek(to.position() - cut);
        remaining += cut;
        length = newLength;
    }

    public long fromAddress() {
        return fromAddress;
    }

    public long toAddress() {
        return toAddress;
    }

    public long length() {
        return length;
    }
}
