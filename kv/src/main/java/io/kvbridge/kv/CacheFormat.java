package io.kvbridge.kv;

import java.util.List;
import java.util.Locale;

/**
 * How an engine stores cached values: as a plain type, or packed with scales. The names and sizes are those of vLLM's
 * {@code --kv-cache-dtype}.
 *
 * @param type of the stored elements, which are bytes where values are packed
 */
record CacheFormat(String name, ValueType type, Packing packing) {
    static final String PACKED_NAMES =
            "fp8_per_token_head, int8_per_token_head, int4_per_token_head, nvfp4, fp8_ds_mla and nvfp4_ds_mla";

    private static final ValueType BYTE = new ValueType("uint8", 1);

    enum Packing {
        NONE,
        /** One float32 scale for each token and head. */
        SCALED,
        /** The same, with two values in a byte. */
        SCALED_4_BIT,
        /** Two values in a byte, and one FP8 scale for every 16 values. */
        NVFP4,
        /** DeepSeek's entry of fixed size, which has its scales inside. */
        LATENT_FP8,
        LATENT_NVFP4
    }

    static CacheFormat of(ValueType type) {
        return new CacheFormat(type.name(), type, Packing.NONE);
    }

    /** @param source the field or argument that the spelling came from */
    static CacheFormat parse(String spelling, String source) {
        String name = spelling.strip().toLowerCase(Locale.ROOT);
        return switch (name) {
            case "fp8_per_token_head" -> new CacheFormat(name, ValueType.FP8, Packing.SCALED);
            case "int8_per_token_head" -> new CacheFormat(name, ValueType.parse("int8", source), Packing.SCALED);
            case "int4_per_token_head" -> new CacheFormat(name, BYTE, Packing.SCALED_4_BIT);
            case "nvfp4" -> new CacheFormat(name, BYTE, Packing.NVFP4);
            case "fp8_ds_mla" -> new CacheFormat(name, BYTE, Packing.LATENT_FP8);
            case "nvfp4_ds_mla" -> new CacheFormat(name, BYTE, Packing.LATENT_NVFP4);
            default -> {
                try {
                    yield of(ValueType.parse(spelling, source));
                } catch (IllegalArgumentException e) {
                    throw new IllegalArgumentException(e.getMessage() + ", nor of " + PACKED_NAMES, e);
                }
            }
        };
    }

    /** The parts that hold a layer's keys, or its values. */
    List<CachedPart> heads(String part, LayerKind kind, int heads, int values) {
        String scale = part + ".scale";
        return switch (packing) {
            case NONE -> List.of(new CachedPart(part, kind, heads, values, type, 1));
            case SCALED, SCALED_4_BIT ->
                List.of(
                        new CachedPart(
                                part, kind, heads, packing == Packing.SCALED ? values : groups(values, 2), type, 1),
                        new CachedPart(scale, kind, heads, 1, ValueType.FLOAT32, 1));
            case NVFP4 ->
                List.of(
                        new CachedPart(part, kind, heads, groups(values, 2), type, 1),
                        new CachedPart(scale, kind, heads, groups(values, 16), ValueType.FP8, 1));
            case LATENT_FP8, LATENT_NVFP4 ->
                throw new IllegalArgumentException(name + " is for a latent, but this model caches keys and values");
        };
    }

    CachedPart latent(String part, LayerKind kind, int values, int tokensPerEntry) {
        int stored;
        if (packing == Packing.NONE) {
            stored = values;
        } else if (packing == Packing.LATENT_FP8 && (values == 576 || values == 512)) {
            stored = values == 576 ? 656 : 584;
        } else if (packing == Packing.LATENT_NVFP4 && values == 576) {
            stored = 352;
        } else {
            throw new IllegalArgumentException(
                    name + " cannot hold this model's latent of " + values + " values; name the cache's real type");
        }
        return new CachedPart(part, kind, 1, stored, type, tokensPerEntry);
    }

    /** Beside a packed latent, an index key is FP8 with a float32 scale for every 128 values. */
    CachedPart indexKey(int values, int tokensPerEntry) {
        return switch (packing) {
            case NONE -> new CachedPart("index", LayerKind.FULL, 1, values, type, tokensPerEntry);
            case LATENT_FP8, LATENT_NVFP4 ->
                new CachedPart("index", LayerKind.FULL, 1, values + 4 * groups(values, 128), type, tokensPerEntry);
            case SCALED, SCALED_4_BIT, NVFP4 ->
                throw new IllegalArgumentException(
                        "kvbridge does not know how " + name + " stores this model's index keys");
        };
    }

    private int groups(int values, int groupSize) {
        if (values % groupSize != 0) {
            throw new IllegalArgumentException(
                    name + " packs values in groups of " + groupSize + ", but a head has " + values);
        }
        return values / groupSize;
    }
}
