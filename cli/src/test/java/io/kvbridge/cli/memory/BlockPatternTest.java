package io.kvbridge.cli.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class BlockPatternTest {
    private final BlockPattern content = BlockPattern.pattern(1, 2, 3);

    @Test
    void aRunHoldsTheSameBytesAsThatPartOfTheWhole() {
        MemorySegment whole = MemorySegment.ofArray(new byte[64]);
        content.write(whole);
        for (int position = 0; position < 32; position++) {
            for (int length = 0; length < 32; length++) {
                MemorySegment run = MemorySegment.ofArray(new byte[length + 3]);
                content.write(run, 3, length, position);
                assertEquals(-1, run.asSlice(3).mismatch(whole.asSlice(position, length)));
                assertEquals(0, content.wrongBytes(run, 3, length, position));
            }
        }
    }

    @Test
    void everyWrongByteIsCountedWhereverItIs() {
        byte[] bytes = new byte[29];
        content.write(MemorySegment.ofArray(bytes));
        for (int index = bytes.length - 1; index >= 0; index--) {
            bytes[index] ^= 1;
            assertEquals(bytes.length - index, content.wrongBytes(MemorySegment.ofArray(bytes)));
        }
    }

    @Test
    void aShiftedRunIsWrong() {
        MemorySegment block = MemorySegment.ofArray(new byte[512]);
        content.write(block, 0, 512, 256);
        assertTrue(content.wrongBytes(block) > 400);
    }
}
