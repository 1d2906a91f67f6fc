package io.kvbridge.transport.rdma;

import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import io.kvbridge.transport.rdma.verbs.ReadChain;

/**
 * The fast way to fill a chain, for blocks that are one read each. What has to be checked of a read is checked of a
 * whole stretch of block ids, which every plane shares, so that the loop that writes the reads has no branch.
 */
final class BlockReads {
    /** The most blocks to look at before posting any. */
    private static final int LONGEST_STRETCH = 8192;

    private final RunPairs runs;
    private final RegionCursor source;
    private final RegionCursor destination;

    // The stretch: source positions from start up to end, whose blocks merge with no neighbour, and their ids' ranges.
    private int start;
    private int end;
    private int shift;
    private int lowestFrom;
    private int highestFrom;
    private int lowestTo;
    private int highestTo;

    BlockReads(RunPairs runs, RegionCursor source, RegionCursor destination) {
        this.runs = runs;
        this.source = source;
        this.destination = destination;
    }

    /**
     * Writes reads from position {@code first} of a chain on, until there are {@code room} or they reach
     * {@code wantedBytes}.
     *
     * @return how many; 0 if the next read must be found the general way
     */
    int add(ReadChain chain, int first, int room, long wantedBytes) {
        int ahead = runs.blocksAhead();
        if (ahead < 2) {
            return 0;
        }
        RunCursor from = runs.from();
        RunCursor to = runs.to();
        long bytes = runs.blockBytes();
        if (from.block() < start || from.block() >= end || to.block() - from.block() != shift) {
            scan(Math.min(ahead, LONGEST_STRETCH), bytes == from.strideBytes() && bytes == to.strideBytes());
        }
        int count = Math.min(Math.min(ahead, end - from.block()), room);
        if (count == 0
                || !covers(source, from, lowestFrom, highestFrom)
                || !covers(destination, to, lowestTo, highestTo)) {
            return 0;
        }
        count = count * bytes <= wantedBytes ? count : (int) Math.ceilDiv(wantedBytes, bytes);
        chain.setShape(first, first + count, source.key(), destination.key(), (int) bytes);
        write(chain, first, count);
        runs.skipBlocks(count);
        return count;
    }

    private void write(ReadChain chain, int first, int count) {
        RunCursor from = runs.from();
        RunCursor to = runs.to();
        Runs fromIds = from.runs();
        Runs toIds = to.runs();
        int fromBlock = from.block();
        int toBlock = to.block();
        long fromStride = from.strideBytes();
        long toStride = to.strideBytes();
        long fromBase = addressOf(from, 0);
        long toBase = addressOf(to, 0);
        for (int i = 0; i < count; i++) {
            chain.setAddresses(
                    first + i,
                    fromBase + fromIds.blockId(fromBlock + i) * fromStride,
                    toBase + toIds.blockId(toBlock + i) * toStride);
        }
    }

    private void scan(int most, boolean canMerge) {
        Runs fromIds = runs.from().runs();
        Runs toIds = runs.to().runs();
        start = runs.from().block();
        shift = runs.to().block() - start;
        lowestFrom = Integer.MAX_VALUE;
        lowestTo = Integer.MAX_VALUE;
        highestFrom = 0;
        highestTo = 0;
        int last = start + most - 1;
        for (end = start; end <= last; end++) {
            int from = fromIds.blockId(end);
            int to = toIds.blockId(end + shift);
            if (canMerge
                    && end < last
                    && fromIds.blockId(end + 1) == from + 1
                    && toIds.blockId(end + shift + 1) == to + 1) {
                break;
            }
            lowestFrom = Math.min(lowestFrom, from);
            highestFrom = Math.max(highestFrom, from);
            lowestTo = Math.min(lowestTo, to);
            highestTo = Math.max(highestTo, to);
        }
    }

    private boolean covers(RegionCursor region, RunCursor cursor, int lowest, int highest) {
        return region.covers(addressOf(cursor, lowest), (highest - lowest) * cursor.strideBytes() + runs.blockBytes());
    }

    /** Where the run of the block with this id lies, in the cursor's plane. */
    private static long addressOf(RunCursor cursor, int id) {
        return cursor.address() + ((long) id - cursor.runs().blockId(cursor.block())) * cursor.strideBytes();
    }
}
