package io.kvbridge.gpu.qualify;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** A benchmark's pool, whose planes lie one after another, and the bytes in it. Each word says where it belongs. */
record Shape(long runBytes, int blocks) {
    static final int PLANES = 64;

    static Shape of(long runBytes, long bytes) {
        if (runBytes <= 0 || runBytes % Long.BYTES != 0 || bytes / PLANES / runBytes < 2) {
            throw new IllegalArgumentException("runs of " + runBytes + " bytes must be a multiple of 8, and " + bytes
                    + " bytes must hold two of them for each of " + PLANES + " planes");
        }
        return new Shape(runBytes, Math.toIntExact(bytes / PLANES / runBytes));
    }

    long planeBytes() {
        return runBytes * blocks;
    }

    long bytes() {
        return planeBytes() * PLANES;
    }

    int[] inOrder() {
        return IntStream.range(0, blocks).toArray();
    }

    int[] shuffled(long seed) {
        List<Integer> order = new ArrayList<>(IntStream.range(0, blocks).boxed().toList());
        Collections.shuffle(order, new Random(seed));
        return order.stream().mapToInt(Integer::intValue).toArray();
    }

    /** Writes the runs of one plane to the blocks in this order. */
    void fill(MemorySegment memory, int plane, int[] order) {
        for (int run = 0; run < blocks; run++) {
            for (long at = 0; at < runBytes; at += Long.BYTES) {
                memory.set(JAVA_LONG, order[run] * runBytes + at, word(plane, run, at));
            }
        }
    }

    /** Throws unless the blocks in this order hold the runs of one plane. */
    void verify(MemorySegment memory, int plane, int[] order) throws IOException {
        for (int run = 0; run < blocks; run++) {
            for (long at = 0; at < runBytes; at += Long.BYTES) {
                if (memory.get(JAVA_LONG, order[run] * runBytes + at) != word(plane, run, at)) {
                    throw new IOException("wrong bytes at " + at + " in block " + order[run] + " of plane " + plane);
                }
            }
        }
    }

    private long word(int plane, int run, long at) {
        return ~(plane * planeBytes() + run * runBytes + at);
    }
}
