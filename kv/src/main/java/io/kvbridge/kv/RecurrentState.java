package io.kvbridge.kv;

import java.util.List;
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
        ValueType matrixType =
                config.type("mamba_ssm_dtype", "mamba_ssm_cache_dtype").orElse(modelType);
        boolean mamba = config.has("hybrid_override_pattern")
                || config.has(config.spelling("ssm_state_size", "mamba_d_state", "mamba_num_heads", "mamba_n_heads"));
        return mamba ? mamba2(config, modelType, matrixType) : gatedDelta(config, modelType, matrixType);
    }

    private static RecurrentState mamba2(ConfigFields config, ValueType modelType, ValueType matrixType) {
        int heads = config.dimension(Attention.MAX_HEADS, "mamba_num_heads", "mamba_n_heads");
        int dimension = config.dimension(Attention.MAX_DIMENSION, "mamba_head_dim", "mamba_d_head");
        int stateSize = config.dimension(Attention.MAX_DIMENSION, "ssm_state_size", "mamba_d_state");
        Heads groups = new Heads(config.dimension(Attention.MAX_HEADS, "n_groups", "mamba_n_groups"), stateSize);
        return new RecurrentState(
                List.of(new Heads(heads, dimension), groups, groups),
                config.dimension(MAX_KERNEL, "conv_kernel", "mamba_d_conv") - 1,
                modelType,
                new Heads(heads, dimension * stateSize),
                matrixType);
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
