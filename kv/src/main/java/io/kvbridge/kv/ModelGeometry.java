package io.kvbridge.kv;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What a model caches, read from its Hugging Face {@code config.json}. Immutable. */
public final class ModelGeometry {
    private static final int MAX_CONFIG_BYTES = 16 << 20;

    private final List<LayerKind> layers;
    private final int hiddenSize;
    private final int slidingWindow;
    private final ValueType cacheType;
    final Attention attention;
    final @Nullable RecurrentState state;

    private ModelGeometry(ConfigFields file) {
        ConfigFields config = file.object(file.spelling("text_config", "llm_config", "language_config"))
                .orElse(file);
        ValueType modelType = config.type("dtype", "torch_dtype")
                .or(() -> file.type("dtype", "torch_dtype"))
                .orElse(ValueType.ASSUMED);
        layers = LayerPattern.of(config);
        hiddenSize = Attention.hiddenSize(config);
        attention = Attention.of(config);
        slidingWindow = layers.contains(LayerKind.SLIDING) ? config.dimension(Integer.MAX_VALUE, "sliding_window") : 0;
        state = layers.contains(LayerKind.RECURRENT) ? RecurrentState.of(config, modelType) : null;
        cacheType = quantizedCache(config).or(() -> quantizedCache(file)).orElse(modelType);
    }

    private ModelGeometry(ModelGeometry other, ValueType cacheType) {
        layers = other.layers;
        hiddenSize = other.hiddenSize;
        attention = other.attention;
        slidingWindow = other.slidingWindow;
        state = other.state;
        this.cacheType = cacheType;
    }

    /**
     * Reads a {@code config.json} of up to 16 MiB.
     *
     * @throws IllegalArgumentException naming the field, if a dimension is missing or a kind of layer or attention is
     *     unknown
     */
    public static ModelGeometry read(Path config) throws IOException {
        try (InputStream in = Files.newInputStream(config)) {
            return parse(in.readNBytes(MAX_CONFIG_BYTES + 1));
        }
    }

    /** As {@link #read}, from the file's text. */
    public static ModelGeometry parse(String config) {
        return parse(config.getBytes(StandardCharsets.UTF_8));
    }

    private static ModelGeometry parse(byte[] config) {
        if (config.length > MAX_CONFIG_BYTES) {
            throw new IllegalArgumentException(
                    "the config is over the limit of 16 MiB; is it the model's config.json?");
        }
        return new ModelGeometry(ConfigFields.parse(config));
    }

    /** Quantized weights leave the cache as it is; only these two fields speak of the cache. */
    private static Optional<ValueType> quantizedCache(ConfigFields config) {
        return config.object("quantization_config")
                .flatMap(quantization -> quantization
                        .type("kv_cache_quant_algo")
                        .or(() -> quantization.object("kv_cache_scheme").map(ModelGeometry::schemeType)));
    }

    private static ValueType schemeType(ConfigFields scheme) {
        if (scheme.dimension(64, "num_bits") != 8) {
            throw scheme.refuse("num_bits", "but a quantized cache must have 8");
        }
        String type = scheme.text("type").orElse("int");
        return type.equals("float") ? ValueType.FP8 : ValueType.parse(type + "8", scheme.path("type"));
    }

    /**
     * The same model with keys and values of another type: {@code float32}, {@code float16}, {@code bfloat16},
     * {@code fp8}, {@code fp8_e5m2} or {@code int8}. {@code auto} changes nothing. Recurrent state keeps its type.
     */
    public ModelGeometry withCacheType(String type) {
        return type.equalsIgnoreCase("auto") ? this : new ModelGeometry(this, ValueType.parse(type, "the cache type"));
    }

    /** The type of keys and values; {@code 16-bit} if it is {@linkplain #cacheTypeAssumed assumed}. */
    public String cacheType() {
        return cacheType.name();
    }

    /** True if nobody named a type, so that a value counts as 16 bits. */
    public boolean cacheTypeAssumed() {
        return cacheType.equals(ValueType.ASSUMED);
    }

    /** The size of one value of the {@link #cacheType}. */
    public int bytesPerValue() {
        return cacheType.bytes();
    }

    /** Each layer's kind, in order. */
    public List<LayerKind> layers() {
        return layers;
    }

    /** The model's width, which the cost of recomputing follows. */
    public int hiddenSize() {
        return hiddenSize;
    }

    /** True if a layer caches one compressed vector for each token, in place of keys and values. */
    public boolean latent() {
        return attention.latent();
    }

    /** The heads of keys and values in a layer, over all ranks; 1 for a latent. */
    public int kvHeads() {
        return attention.heads();
    }

    /** The values in one head's key, or in the latent with its rotary part. */
    public int headDimension() {
        return attention.headDimension();
    }

    /** How many tokens the sliding layers keep; 0 if there are none. */
    public int slidingWindow() {
        return slidingWindow;
    }

    /** What every token adds to the cache. It leaves out sliding layers and recurrent state, which stop growing. */
    public long kvBytesPerToken() {
        return bytesPerToken(LayerKind.FULL);
    }

    /** What each of the last {@link #slidingWindow} tokens takes besides. */
    public long slidingBytesPerToken() {
        return bytesPerToken(LayerKind.SLIDING);
    }

    /** The recurrent state of one request, in all layers. */
    public long stateBytes() {
        return state == null ? 0 : state.bytes() * Collections.frequency(layers, LayerKind.RECURRENT);
    }

    private long bytesPerToken(LayerKind kind) {
        return (long) Collections.frequency(layers, kind)
                * attention.planesPerLayer()
                * kvHeads()
                * headDimension()
                * bytesPerValue();
    }

    @Override
    public String toString() {
        String kinds = layers.stream()
                .distinct()
                .map(kind -> Collections.frequency(layers, kind) + " " + kind)
                .collect(Collectors.joining(" + "));
        return kinds + " layers, " + (latent() ? "a latent" : kvHeads() + " KV heads") + " of " + headDimension() + " "
                + cacheType() + " values";
    }
}
