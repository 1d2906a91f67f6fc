package io.kvbridge.kv;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a model caches, read from its Hugging Face {@code config.json}. Immutable.
 *
 * <p>Check {@link #geometryAssumed} before relying on the sizes. A draft model's layers are not counted.
 */
public final class ModelGeometry {
    private final String config;
    private final List<CachedLayer> layers;
    private final List<LayerKind> kinds;
    private final int hiddenSize;
    private final int slidingWindow;
    private final List<String> warnings;
    private final boolean stateTypeDiffers;
    private final CacheFormat format;
    private final List<List<CachedPart>> parts;
    /** That of the first full layer, or else of the first sliding one. */
    final Attention attention;
    /** That of the first layer which has any. */
    final @Nullable RecurrentState state;

    private ModelGeometry(Map<String, Object> json) {
        ConfigWarnings doubts = new ConfigWarnings();
        ModelConfig model = new ModelConfig(json, doubts);
        ConfigFields fields = model.text();
        ValueType modelType = model.modelType();
        LayerPattern pattern = LayerPattern.of(fields, doubts);
        kinds = pattern.kinds();
        slidingWindow = pattern.window();
        hiddenSize = Attention.hiddenSize(fields);
        Attention.checkType(fields, doubts);
        layers = CachedLayer.allOf(fields, pattern, modelType, doubts);
        attention = layers.stream()
                .sorted(Comparator.comparing(layer -> layer.kind() != LayerKind.FULL))
                .map(CachedLayer::attention)
                .filter(Objects::nonNull)
                .findFirst()
                .orElseGet(() -> Attention.of(fields, LayerKind.FULL));
        state = layers.stream()
                .map(CachedLayer::state)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
        stateTypeDiffers = state != null
                && fields.text("model_type").orElse("").equals("nemotron_h")
                && !state.matrixType().equals(ValueType.FLOAT32)
                && !fields.has("mamba_ssm_cache_dtype");
        format = model.quantizedCache().orElse(CacheFormat.of(modelType));
        parts = partsOf(layers, format);
        doubts.addUnusedFields(fields);
        warnings = doubts.toList();
        config = ConfigJson.write(json);
    }

    private ModelGeometry(ModelGeometry other, CacheFormat format) {
        config = other.config;
        layers = other.layers;
        kinds = other.kinds;
        hiddenSize = other.hiddenSize;
        slidingWindow = other.slidingWindow;
        warnings = other.warnings;
        attention = other.attention;
        state = other.state;
        stateTypeDiffers = other.stateTypeDiffers;
        this.format = format;
        parts = partsOf(layers, format);
    }

    private static List<List<CachedPart>> partsOf(List<CachedLayer> layers, CacheFormat format) {
        return layers.stream().map(layer -> layer.parts(format)).toList();
    }

    /**
     * Reads a {@code config.json}, Mistral's {@code params.json}, or a model's folder that has either. An
     * {@code hf_quant_config.json} beside a {@code config.json} may give the cache's type. A file may have up to 16 MiB
     * and 250,000 values, not counting its lists of quantized weights.
     *
     * @throws IllegalArgumentException naming the field, if a dimension is missing or a kind of layer is unknown
     */
    public static ModelGeometry read(Path config) throws IOException {
        return new ModelGeometry(ModelConfig.read(config));
    }

    /** As {@link #read}, from the file's text. */
    public static ModelGeometry parse(String config) {
        return new ModelGeometry(ConfigJson.parse(config.getBytes(StandardCharsets.UTF_8), "the config"));
    }

    /**
     * The config as JSON, for another process to {@link #parse}. It includes the type from any
     * {@code hf_quant_config.json}, but not one that {@link #withCacheType} gave.
     */
    public String config() {
        return config;
    }

    /**
     * The same model with keys and values of another type: {@code float32}, {@code float16}, {@code bfloat16},
     * {@code fp8}, {@code fp8_e5m2} or {@code int8}. It also takes vLLM's types that come with scales:
     * {@code fp8_per_token_head}, {@code int8_per_token_head}, {@code int4_per_token_head}, {@code nvfp4},
     * {@code fp8_ds_mla} and {@code nvfp4_ds_mla}. {@code auto} changes nothing. Recurrent state keeps its type.
     */
    public ModelGeometry withCacheType(String type) {
        return type.equalsIgnoreCase("auto")
                ? this
                : new ModelGeometry(this, CacheFormat.parse(type, "the cache type"));
    }

    /** The type of keys and values; {@code 16-bit} if it is {@linkplain #cacheTypeAssumed assumed}. */
    public String cacheType() {
        return format.name();
    }

    /** True if nobody named a type, so that a value counts as 16 bits. */
    public boolean cacheTypeAssumed() {
        return format.type().equals(ValueType.ASSUMED);
    }

    /**
     * True if the sizes may be wrong: the {@code model_type} is missing or unknown, or a field that may change the cache
     * was not understood. {@link #warnings} says which.
     */
    public boolean geometryAssumed() {
        return !warnings.isEmpty();
    }

    /** Why the geometry is {@linkplain #geometryAssumed assumed}, as sentences for people. Each names a field. */
    public List<String> warnings() {
        return warnings;
    }

    /** The size of one value of the {@link #cacheType}, without any scale, rounded up to a whole byte. */
    public int bytesPerValue() {
        return format.type().bytes();
    }

    /**
     * Each layer's kind, in order. A layer is {@link LayerKind#FULL} if any of its cache grows with the prompt. A layer
     * with two attentions, as in LongCat-Flash, counts as two.
     */
    public List<LayerKind> layers() {
        return kinds;
    }

    /** The model's width, which the cost of recomputing follows. */
    public int hiddenSize() {
        return hiddenSize;
    }

    /** True if a layer caches one compressed vector for each token, in place of keys and values. */
    public boolean latent() {
        return attention.latent();
    }

    /** The heads of keys and values in a layer, over all ranks; 1 for a latent. If layers differ, the first full one's. */
    public int kvHeads() {
        return attention.heads();
    }

    /** The values in one head's key, or in the latent with its rotary part. If layers differ, the first full one's. */
    public int headDimension() {
        return attention.headDimension();
    }

    /** How many tokens the sliding layers keep; 0 if there are none. */
    public int slidingWindow() {
        return slidingWindow;
    }

    /** What every token adds to the cache, with its index keys and scales. It leaves out sliding layers and recurrent state, which stop growing. */
    public long kvBytesPerToken() {
        return bytesPerToken(LayerKind.FULL);
    }

    /** What each of the last {@link #slidingWindow} tokens takes besides. */
    public long slidingBytesPerToken() {
        return bytesPerToken(LayerKind.SLIDING);
    }

    /** The recurrent state of one request, in all layers. */
    public long stateBytes() {
        return layers.stream()
                .mapToLong(layer -> layer.state() == null ? 0 : layer.state().bytes())
                .sum();
    }

    private long bytesPerToken(LayerKind kind) {
        return (long) Math.ceil(parts.stream()
                .flatMap(List::stream)
                .filter(part -> part.kind() == kind)
                .mapToDouble(part -> (double) part.entryBytes() / part.tokensPerEntry())
                .sum());
    }

    /** The tensors that a layer caches for its tokens. */
    List<CachedPart> parts(int layer) {
        return parts.get(layer);
    }

    /** What a layer keeps for each request, whatever its length. */
    @Nullable
    RecurrentState state(int layer) {
        return layers.get(layer).state();
    }

    /** Whether {@link #attention}, {@link #state} and the layers' kinds describe the whole cache. */
    boolean uniform() {
        return format.packing() == CacheFormat.Packing.NONE
                && layers.stream().allMatch(layer -> layer.isPlain(attention));
    }

    /** Where the config leaves a choice to the engine, and vLLM's choice differs from what is counted here. */
    List<String> engineDifferences() {
        List<String> notes = new ArrayList<>();
        if (attention.latent() && hasIndexKeys() && format.packing() == CacheFormat.Packing.NONE) {
            notes.add(
                    "Index keys have the cache's type. vLLM keeps them as FP8 with a scale, as fp8_ds_mla counts them.");
        }
        if (stateTypeDiffers) {
            notes.add(
                    "Recurrent state has the model's type. vLLM keeps this family's as float32, which about doubles it;"
                            + " set mamba_ssm_cache_dtype in the config to count it so.");
        }
        return notes;
    }

    private boolean hasIndexKeys() {
        return layers.stream().anyMatch(layer -> layer.indexValues() > 0);
    }

    @Override
    public String toString() {
        String counts = kinds.stream()
                .distinct()
                .map(kind -> Collections.frequency(kinds, kind) + " " + kind)
                .collect(Collectors.joining(" + "));
        String others = layers.stream()
                .map(CachedLayer::attention)
                .filter(other -> other != null && !other.equals(attention))
                .distinct()
                .limit(3)
                .map(other -> ", or " + other)
                .collect(Collectors.joining());
        boolean compressed = layers.stream().anyMatch(layer -> layer.compression() > 0);
        boolean hybrid = layers.stream().anyMatch(layer -> layer.attention() != null && layer.state() != null);
        return counts + " layers, " + attention + " " + cacheType() + " values" + others
                + (hasIndexKeys() ? ", with index keys" : "")
                + (compressed ? ", compressed beyond the window" : hybrid ? ", with recurrent state" : "");
    }
}
