package io.kvbridge.experts;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** How a token's values travel. Here they are floats, and a row on the wire is little-endian. */
public enum Precision {
    /** The upper half of a float, rounded to the nearest, ties to even. */
    BF16,

    /** E4M3, followed by one FP32 scale for each 128 values: their largest magnitude, at least 1e-4, over 448. */
    FP8;

    static final int GROUP = 128;
    private static final float LARGEST_E4M3 = 448;
    private static final float LEAST_MAGNITUDE = 1e-4f;
    private static final int E4M3_NAN = 0x7f;

    int rowBytes(int hidden) {
        return this == BF16 ? hidden * Short.BYTES : hidden + hidden / GROUP * Float.BYTES;
    }

    /** The values as they arrive. */
    public float[] round(float[] values) {
        return decode(encode(values), values.length);
    }

    byte[] encode(float[] values) {
        ByteBuffer row = ByteBuffer.allocate(rowBytes(values.length)).order(ByteOrder.LITTLE_ENDIAN);
        if (this == BF16) {
            for (float value : values) {
                row.putShort(toBf16(value));
            }
            return row.array();
        }
        for (int first = 0; first < values.length; first += GROUP) {
            float largest = LEAST_MAGNITUDE;
            for (int i = first; i < first + GROUP; i++) {
                largest = Math.max(largest, Math.abs(values[i]));
            }
            float scale = largest / LARGEST_E4M3;
            row.putFloat(values.length + first / GROUP * Float.BYTES, scale);
            for (int i = first; i < first + GROUP; i++) {
                row.put(i, toE4m3(values[i] / scale));
            }
        }
        return row.array();
    }

    float[] decode(byte[] bytes, int hidden) {
        ByteBuffer row = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        float[] values = new float[hidden];
        for (int i = 0; i < hidden; i++) {
            values[i] = this == BF16
                    ? Float.intBitsToFloat(row.getShort() << 16)
                    : fromE4m3(row.get()) * row.getFloat(hidden + i / GROUP * Float.BYTES);
        }
        return values;
    }

    static short toBf16(float value) {
        // Every NaN has the one form here, which rounding leaves a NaN.
        int bits = Float.floatToIntBits(value);
        return (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
    }

    /** Rounds to the nearest, ties to even. E4M3 has no infinity, so a larger value becomes 448. */
    static byte toE4m3(float value) {
        if (Float.isNaN(value)) {
            return E4M3_NAN;
        }
        float magnitude = Math.min(Math.abs(value), LARGEST_E4M3);
        int exponent = Math.max(Math.getExponent(magnitude), -6);
        // A normal value has from 8 to 16 steps of its exponent, and 16 carries into the next exponent.
        int steps = (int) Math.rint(Math.scalb(magnitude, 3 - exponent));
        return (byte) ((Float.floatToRawIntBits(value) >>> 31 << 7) | (((exponent + 6) << 3) + steps));
    }

    static float fromE4m3(byte bits) {
        int exponent = (bits >> 3) & 15;
        float magnitude = Math.scalb((float) ((exponent == 0 ? 0 : 8) + (bits & 7)), Math.max(exponent, 1) - 10);
        return (bits & E4M3_NAN) == E4M3_NAN ? Float.NaN : bits < 0 ? -magnitude : magnitude;
    }
}
