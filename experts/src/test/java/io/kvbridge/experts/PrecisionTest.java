package io.kvbridge.experts;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Test;

class PrecisionTest {
    @Test
    void e4m3HasTheValuesOfItsDefinition() {
        assertEquals(448, Precision.fromE4m3((byte) 0x7e));
        assertEquals(1, Precision.fromE4m3((byte) 0x38));
        assertEquals(-0x1p-6f, Precision.fromE4m3((byte) 0x88));
        assertEquals(0x1p-9f, Precision.fromE4m3((byte) 1));
        assertEquals(Float.NaN, Precision.fromE4m3(Precision.toE4m3(Float.NaN)));
        assertEquals((byte) 0xfe, Precision.toE4m3(Float.NEGATIVE_INFINITY));
    }

    @Test
    void e4m3RoundsToTheNearestAndTiesToEven() {
        for (int bits = 0; bits < 0x7e; bits++) {
            float value = Precision.fromE4m3((byte) bits);
            float middle = (value + Precision.fromE4m3((byte) (bits + 1))) / 2;
            assertEquals((byte) (bits | 0x80), Precision.toE4m3(-value));
            assertEquals(bits, Precision.toE4m3(Math.nextDown(middle)));
            assertEquals(bits + bits % 2, Precision.toE4m3(middle));
            assertEquals(bits + 1, Precision.toE4m3(Math.nextUp(middle)));
        }
    }

    @Test
    void bf16RoundsToTheNearestAndTiesToEven() {
        assertArrayEquals(
                new float[] {1, 0x1.04p0f, -0x1.02p0f, Float.POSITIVE_INFINITY, Float.NaN},
                Precision.BF16.round(new float[] {
                    0x1.01p0f, 0x1.03p0f, -0x1.0101p0f, Float.MAX_VALUE, Float.intBitsToFloat(0x7fffffff)
                }));
    }

    @Test
    void eachGroupOf128HasItsOwnScale() {
        float[] values = new float[384];
        values[0] = -896;
        values[1] = 3;
        values[130] = 0x1.cp-3f;
        ByteBuffer row = ByteBuffer.wrap(Precision.FP8.encode(values)).order(ByteOrder.LITTLE_ENDIAN);

        assertEquals(
                List.of(2f, 0x1p-11f, 1e-4f / 448), List.of(row.getFloat(384), row.getFloat(388), row.getFloat(392)));
        assertArrayEquals(values, Precision.FP8.round(values));
    }
}
