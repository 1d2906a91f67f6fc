package io.kvbridge.cli.memory;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/** What bytes should hold: a pattern that no other block shares, or the marker of a block that is free. */
public final class BlockPattern {
    private static final ValueLayout.OfLong WORD = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    private static final long ODD = 0x9E3779B97F4A7C15L;

    /** What a block is filled with when it comes back to its owner. */
    public static final BlockPattern MARKER = new BlockPattern(0xA5A5A5A5A5A5A5A5L, 0);

    private final long firstWord;
    private final long step;

    private BlockPattern(long firstWord, long step) {
        this.firstWord = firstWord;
        this.step = step;
    }

    /** The pattern of one plane of one block. Each word also depends on its position, so a shifted run shows too. */
    public static BlockPattern pattern(long seed, long plane, long block) {
        return new BlockPattern(mix(mix(mix(seed) + plane) + block), ODD);
    }

    /** Fills {@code length} bytes of memory, from {@code at}, with this content's bytes from {@code position}. */
    public void write(MemorySegment memory, long at, long length, long position) {
        long done = 0;
        if (position % Long.BYTES == 0) {
            long word = wordAt(position);
            for (long words = length / Long.BYTES, i = 0; i < words; i++, word += step) {
                memory.set(WORD, at + i * Long.BYTES, word);
            }
            done = length - length % Long.BYTES;
        }
        for (; done < length; done++) {
            memory.set(ValueLayout.JAVA_BYTE, at + done, byteAt(position + done));
        }
    }

    /** Counts the bytes that are not as {@link #write} would leave them. */
    public long wrongBytes(MemorySegment memory, long at, long length, long position) {
        long done = 0;
        if (position % Long.BYTES == 0) {
            long word = wordAt(position);
            long difference = 0;
            for (long words = length / Long.BYTES, i = 0; i < words; i++, word += step) {
                difference |= memory.get(WORD, at + i * Long.BYTES) ^ word;
            }
            done = difference == 0 ? length - length % Long.BYTES : 0;
        }
        long wrong = 0;
        for (; done < length; done++) {
            if (memory.get(ValueLayout.JAVA_BYTE, at + done) != byteAt(position + done)) {
                wrong++;
            }
        }
        return wrong;
    }

    public void write(MemorySegment memory) {
        write(memory, 0, memory.byteSize(), 0);
    }

    public long wrongBytes(MemorySegment memory) {
        return wrongBytes(memory, 0, memory.byteSize(), 0);
    }

    private long wordAt(long position) {
        return firstWord + position / Long.BYTES * step;
    }

    private byte byteAt(long position) {
        return (byte) (wordAt(position) >>> (position % Long.BYTES * Byte.SIZE));
    }

    private static long mix(long value) {
        long mixed = (value + ODD) * 0xD6E8FEB86659FD93L;
        mixed = (mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L;
        return mixed ^ (mixed >>> 32);
    }
}
