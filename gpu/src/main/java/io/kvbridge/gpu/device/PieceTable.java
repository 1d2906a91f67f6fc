package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.RunCursor;
import io.kvbridge.spi.RunPairs;
import io.kvbridge.spi.Runs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** The table that the kernel works from. It is written in pinned memory, and sent to the device ahead of the kernel. */
final class PieceTable {
    private static final int WORDS_PER_PIECE = 3;
    // Blocks that are shorter than a piece by more than this gain more from being merged with their neighbours.
    private static final int MAX_MERGE_FORGONE = 16;

    private final long pieceBytes;
    private final long[] words;
    private final MemorySegment pinned;
    private final long onDevice;
    private int wordCount;

    PieceTable(WindowSizes windows, MemorySegment pinned, long onDevice) {
        this.pinned = pinned;
        this.onDevice = onDevice;
        pieceBytes = windows.pieceBytes();
        words = new long[windows.pieces() * WORDS_PER_PIECE];
    }

    static long bytes(WindowSizes windows) {
        return (long) windows.pieces() * WORDS_PER_PIECE * Long.BYTES;
    }

    /** Lists the next bytes of both cursors, as many up to the limit as fit, and returns how many. */
    long pair(RunCursor from, RunCursor to, long limit) {
        RunPairs pairs = new RunPairs(from, to, limit);
        for (wordCount = 0; pairs.remaining() > 0 && wordCount < words.length; ) {
            if (!addBlocks(pairs)) {
                pairs.next(pieceBytes);
                add(pairs.fromAddress(), pairs.toAddress(), pairs.length());
            }
        }
        return limit - pairs.remaining();
    }

    /** As {@link #pair}, between runs and a buffer in which they lie side by side. */
    long pack(RunCursor runs, long buffer, boolean intoBuffer, long limit) {
        long done = 0;
        for (wordCount = 0; done < limit && wordCount < words.length; ) {
            long length = runs.contiguous(Math.min(pieceBytes, limit - done));
            if (intoBuffer) {
                add(runs.address(), buffer + done, length);
            } else {
                add(buffer + done, runs.address(), length);
            }
            runs.advance(length);
            done += length;
        }
        return done;
    }

    void send(WorkQueue queue) throws IOException {
        MemorySegment.copy(words, 0, pinned, ValueLayout.JAVA_LONG, 0, wordCount);
        queue.copy(pinned.address(), onDevice, (long) wordCount * Long.BYTES);
    }

    void launch(WorkQueue queue) throws IOException {
        queue.copyPieces(onDevice, wordCount / WORDS_PER_PIECE);
    }

    /** Within a device, a block of 32 KiB moves in 20 ns, which is about what the general walk would take to list it. */
    private boolean addBlocks(RunPairs pairs) {
        long blockBytes = pairs.blockBytes();
        if (blockBytes > pieceBytes || blockBytes < pieceBytes / MAX_MERGE_FORGONE) {
            return false;
        }
        int blocks = Math.min(pairs.blocksAhead(), (words.length - wordCount) / WORDS_PER_PIECE);
        if (blocks == 0) {
            return false;
        }
        listBlocks(pairs.from(), wordCount, blocks);
        listBlocks(pairs.to(), wordCount + 1, blocks);
        for (int block = 0; block < blocks; block++) {
            words[wordCount + block * WORDS_PER_PIECE + 2] = blockBytes;
        }
        wordCount += blocks * WORDS_PER_PIECE;
        pairs.skipBlocks(blocks);
        return true;
    }

    /** Fills one column of the table with the addresses of the blocks from the cursor on. */
    private void listBlocks(RunCursor cursor, int firstWord, int blocks) {
        Runs runs = cursor.runs();
        int first = cursor.block();
        long stride = cursor.strideBytes();
        long blockZero = cursor.address() - runs.blockId(first) * stride;
        for (int block = 0; block < blocks; block++) {
            words[firstWord + block * WORDS_PER_PIECE] = blockZero + runs.blockId(first + block) * stride;
        }
    }

    private void add(long from, long to, long length) {
        words[wordCount] = from;
        words[wordCount + 1] = to;
        words[wordCount + 2] = length;
        wordCount += WORDS_PER_PIECE;
    }
}
