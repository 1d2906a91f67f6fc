package io.kvbridge.gpu.device;

import io.kvbridge.gpu.driver.WorkQueue;
import io.kvbridge.spi.RunCursor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** The table that the kernel works from. It is written in pinned memory, and sent to the device ahead of the kernel. */
final class PieceTable {
    private static final int WORDS_PER_PIECE = 3;

    private final long pieceBytes;
    private final long[] words;
    private final MemorySegment pinned;
    private final long onDevice;
    private int wordCount;

    PieceTable(Windows windows, MemorySegment pinned, long onDevice) {
        this.pinned = pinned;
        this.onDevice = onDevice;
        pieceBytes = windows.pieceBytes();
        words = new long[windows.pieces() * WORDS_PER_PIECE];
    }

    static long bytes(Windows windows) {
        return (long) windows.pieces() * WORDS_PER_PIECE * Long.BYTES;
    }

    /** Lists the next bytes of both cursors, as many up to the limit as fit, and returns how many. */
    long pair(RunCursor from, RunCursor to, long limit) {
        long done = 0;
        for (wordCount = 0; done < limit && wordCount < words.length; ) {
            long length = to.contiguous(from.contiguous(Math.min(pieceBytes, limit - done)));
            add(from.address(), to.address(), length);
            from.advance(length);
            to.advance(length);
            done += length;
        }
        return done;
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

    private void add(long from, long to, long length) {
        words[wordCount] = from;
        words[wordCount + 1] = to;
        words[wordCount + 2] = length;
        wordCount += WORDS_PER_PIECE;
    }
}
