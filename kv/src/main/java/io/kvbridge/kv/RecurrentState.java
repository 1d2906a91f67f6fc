package io.kvbridge.kv;

import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a recurrent layer keeps for a request: the last inputs of its convolution, then one matrix for each head.
 *
 * @param channels the convolution's inputs in order; each group is split between ranks by itself
 * @param history how many inputs it keeps, one less than its kernel
 */
record RecurrentState(List<Heads> channels, int history, ValueType channelType, Heads matrices, ValueType matrixType) {
    /** A config with one of these has recurrent layers. */
    static final List<String> SIZE_FIELDS =
            List.of("linear_key_head_dim", "ssm_state_size", "mamba_d_state", "state_size");

    private static final int MAX_KERNEL = 256;

    record Heads(int count, int values) {}

    static RecurrentState of(ConfigFields config, ValueType modelType) {
        Optional<ValueType> namedType = config.type("mamba_ssm_dtype", "mamba_ssm_cache_dtype");
        if (config.has("linear_attn_config") || config.has("linear_num_heads")) {
            return kimiDelta(config, modelType, namedType.orElse(ValueType.FLOAT32));
        }
        ValueType matrixType = namedType.orElse(modelType);
        if (config.has("mamba_dt_rank")
                && !config.has(config.spelling("mamba_num_heads", "mamba_n_heads", "n_mamba_heads"))) {
            return mamba1(config, modelType, matrixType);
        }
        boolean mamba = config.has("hybrid_override_pattern")
                || config.has(config.spelling("ssm_state_size", "mamba_d_state", "mamba_num_heads", "mamba_n_heads"));
        return mamba ? mamba2(config, modelType, matrixType) : gatedDelta(config, modelType, matrixType);
    }

    /** The first Mamba, as in Jamba, has no heads: each channel has a state of its own. */
    private static RecurrentState mamba1(ConfigFields config, ValueType modelType, ValueType matrixType) {
        int channels = config.dimension(64, "mamba_expand") * Attention.hiddenSize(config);
        config.ignore("mamba_dt_rank");
        return new RecurrentState(
                List.of(new Heads(channels, 1)),
                config.dimension(MAX_KERNEL, "mamba_d_conv") - 1,
                modelType,
                new Heads(channels, config.dimension(Attention.MAX_DIMENSION, "mamba_d_state")),
                matrixType);
    }

    private static RecurrentState mamba2(ConfigFields config, ValueType modelType, ValueType matrixType) {
        int heads = config.dimension(Attention.MAX_HEADS, "mamba_num_heads", "mamba_n_heads");
        int dimension = mambaHeadDimension(config, heads);
        int stateSize = config.dimension(Attention.MAX_DIMENSION, "ssm_state_size", "mamba_d_state");
        Heads groups = new Heads(config.dimension(Attention.MAX_HEADS, "n_groups", "mamba_n_groups"), stateSize);
        return new RecurrentState(
                List.of(new Heads(heads, dimension), groups, groups),
                config.dimension(MAX_KERNEL, "conv_kernel", "mamba_d_conv") - 1,
                modelType,
                new Heads(heads, dimension * stateSize),
                matrixType);
    }

    private static int mambaHeadDimension(ConfigFields config, int heads) {
        String field = config.spelling("mamba_head_dim", "mamba_d_head");
        if (!config.hasText(field) || !config.text(field).orElseThrow().equals("auto")) {
            int dimension = config.dimension(Attention.MAX_DIMENSION, field);
            config.ignoreIfEqual(heads * dimension, "mamba_d_ssm");
            config.ignore("mamba_expand");
            return dimension;
        }
        int expand = config.dimension(64, "mamba_expand");
        int width = config.optionalDimension(Attention.MAX_HIDDEN_SIZE, "mamba_d_ssm")
                .orElse(expand * Attention.hiddenSize(config));
        if (width % heads != 0 || width / heads > Attention.MAX_DIMENSION) {
            throw config.refuse(field, "but does not follow from " + width + " channels and " + heads + " heads");
        }
        return width / heads;
    }

    private static RecurrentState kimiDelta(ConfigFields config, ValueType modelType, ValueType matrixType) {
        ConfigFields linear = config.object("linear_attn_config").orElse(config);
        boolean nested = config.has("linear_attn_config");
        Heads heads = new Heads(
                linear.dimension(Attention.MAX_HEADS, nested ? "num_heads" : "linear_num_heads"),
                linear.dimension(Attention.MAX_DIMENSION, nested ? "head_dim" : "linear_head_dim"));
        int kernel = linear.dimension(MAX_KERNEL, nested ? "short_conv_kernel_size" : "linear_conv_kernel_dim");
        linear.ignore("kda_layers", "full_attn_layers");
        config.ignoreIfEqual(heads.count(), "linear_num_heads");
        config.ignoreIfEqual(heads.values(), "linear_head_dim");
        config.ignoreIfEqual(kernel, "linear_conv_kernel_dim");
        return new RecurrentState(
                List.of(heads, heads, heads),
                kernel - 1,
                modelType,
                new Heads(heads.count(), heads.values() * heads.values()),
                matrixType);
    }

    /**
     * The tokens that a DeepSeek V4 layer has not yet compressed, as vLLM keeps them: a value and a score, in float32,
     * for each value of an entry. At a ratio of 4 entries overlap, which doubles both the tokens and their width.
     */
    static RecurrentState ofCompressor(int ratio, int entryValues) {
        int overlap = ratio == 4 ? 2 : 1;
        Heads whole = new Heads(1, (overlap * ratio) * (2 * overlap * entryValues));
        return new RecurrentState(List.of(), 0, ValueType.FLOAT32, whole, ValueType.FLOAT32);
    }

    private static RecurrentState gatedDelta(ConfigFields config, ValueType modelType, ValueType matrixType) {
        Heads keys = new Heads(
                config.dimension(Attention.MAX_HEADS, "linear_num_key_heads"),
                config.dimension(Attention.MAX_DIMENSION, "linear_key_head_dim"));
        Heads values = new Heads(
                config.dimension(Attention.MAX_HEADS, "linear_num_value_heads"),
                config.dimension(Attention.MAX_DIMENSION, "linear_value_head_dim"));
        return new RecurrentState(
                List.of(keys, keys, values),
                config.dimension(MAX_KERNEL, "linear_conv_kernel_dim") - 1,
                modelType,
                new Heads(values.count(), keys.values() * values.values()),
                matrixType);
    }

    long bytes() {
        long inputs = channels.stream()
                .mapToLong(group -> (long) group.count() * group.values())
                .sum();
        return inputs * history * channelType.bytes()
                + (long) matrices.count() * matrices.values() * matrixType.bytes();
    }

    /** Every number that decides what the bytes mean. It goes into layout tags, so it must not change. */
    String signature() {
        return Stream.concat(channels.stream(), Stream.of(matrices))
                        .map(heads -> heads.count() + "x" + heads.values())
                        .collect(Collectors.joining("+"))
                + " " + history + " " + channelType.name() + " " + matrixType.name();
    }
}
