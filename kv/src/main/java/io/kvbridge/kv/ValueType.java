package io.kvbridge.kv;

import java.util.Locale;

/** A number format, under the one name that its spellings in configs and engines' flags come down to. */
record ValueType(String name, int bytes) {
    /** For a config that names no type. It equals no named type, since nobody knows which of the two it is. */
    static final ValueType ASSUMED = new ValueType("16-bit", 2);

    static final ValueType FP8 = new ValueType("fp8_e4m3", 1);
    static final ValueType FLOAT32 = new ValueType("float32", 4);

    /** @param source the field or argument that the spelling came from */
    static ValueType parse(String spelling, String source) {
        return switch (spelling.strip().toLowerCase(Locale.ROOT).replaceFirst("^torch\\.", "")) {
            case "float32", "fp32", "f32", "float" -> FLOAT32;
            case "float16", "fp16", "f16", "half" -> new ValueType("float16", 2);
            case "bfloat16", "bf16" -> new ValueType("bfloat16", 2);
            case "fp8", "float8", "fp8_e4m3", "float8_e4m3", "float8_e4m3fn" -> FP8;
            case "fp8_e5m2", "float8_e5m2" -> new ValueType("fp8_e5m2", 1);
            case "int8", "i8" -> new ValueType("int8", 1);
            default ->
                throw new IllegalArgumentException(source + " is " + ConfigFields.show(spelling)
                        + ", which is none of float32, float16, bfloat16, fp8 (fp8_e4m3), fp8_e5m2 and int8");
        };
    }
}
