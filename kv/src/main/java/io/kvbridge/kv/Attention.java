package io.kvbridge.kv;

import java.util.Locale;
import java.util.OptionalInt;
import java.util.Set;

/** What an attention layer caches for one token. A latent counts as one head, which is why every rank holds it whole. */
record Attention(boolean latent, int heads, int headDimension, int valueDimension) {
    static final int MAX_HEADS = 4096;
    static final int MAX_DIMENSION = 16384;
    static final int MAX_HIDDEN_SIZE = 1 << 20;

    private static final String[] QUERY_HEADS = {"num_attention_heads", "n_head", "n_heads"};
    private static final String[] KV_HEADS = {
        "num_key_value_heads", "num_kv_heads", "n_kv_heads", "n_head_kv", "num_attention_groups"
    };
    private static final String[] HEAD_DIMENSION = {"head_dim", "attention_head_dim", "kv_channels"};
    private static final Set<String> KNOWN_TYPES =
            Set.of("mha", "gqa", "mqa", "mla", "multihead", "full", "full_attention", "original_full");

    /** @param config the fields that hold for one layer */
    static Attention of(ConfigFields config, LayerKind kind) {
        if (LayerPattern.compresses(config)) {
            ignoreQueryFields(config);
            return latent(config.dimension(MAX_DIMENSION, "head_dim"));
        }
        if (config.has("kv_lora_rank") || config.has("qk_rope_head_dim")) {
            ignoreQueryFields(config);
            return latent(config.dimension(MAX_DIMENSION, "kv_lora_rank")
                    + config.dimension(MAX_DIMENSION, "qk_rope_head_dim"));
        }
        int queryHeads = config.dimension(MAX_HEADS, QUERY_HEADS);
        int heads = kvHeads(config, queryHeads);
        int keys = headDimension(config, queryHeads);
        OptionalInt values = config.optionalDimension(MAX_DIMENSION, "v_head_dim");
        if (kind == LayerKind.SLIDING) {
            heads = config.optionalDimension(MAX_HEADS, "swa_num_key_value_heads")
                    .orElse(heads * slidingFactor(config));
            keys = config.optionalDimension(MAX_DIMENSION, "swa_head_dim").orElse(keys);
            values = config.has("swa_v_head_dim") ? config.optionalDimension(MAX_DIMENSION, "swa_v_head_dim") : values;
        } else if (!config.has("per_layer_config")) {
            keys = config.optionalDimension(MAX_DIMENSION, "global_head_dim").orElse(keys);
            OptionalInt globalHeads = config.optionalDimension(MAX_HEADS, "num_global_key_value_heads");
            // Gemma 4 uses that count only together with this flag.
            heads = config.flag("attention_k_eq_v").orElse(true) ? globalHeads.orElse(heads) : heads;
        }
        // Where one projection makes both keys and values, they are still cached apart.
        config.ignore("attention_k_eq_v");
        return new Attention(false, heads, keys, values.orElse(keys));
    }

    /** Transformers saves MiMo-V2 without the heads of its sliding layers, and takes twice those of the others. */
    private static int slidingFactor(ConfigFields config) {
        return config.text("model_type").orElse("").equals("mimo_v2_flash") ? 2 : 1;
    }

    private static Attention latent(int dimension) {
        return new Attention(true, 1, dimension, dimension);
    }

    /** These describe the heads that a latent is expanded to, which are not cached. */
    private static void ignoreQueryFields(ConfigFields config) {
        config.ignore(QUERY_HEADS);
        config.ignore(KV_HEADS);
        config.ignore("head_dim", "qk_head_dim", "qk_nope_head_dim", "v_head_dim");
    }

    static boolean hasHeads(ConfigFields config) {
        return config.has(config.spelling(QUERY_HEADS));
    }

    static int hiddenSize(ConfigFields config) {
        return config.dimension(MAX_HIDDEN_SIZE, "hidden_size", "n_embd", "n_embed", "d_model", "dim");
    }

    /** Looks at the fields that name the model's kind of attention. */
    static void checkType(ConfigFields config, ConfigWarnings warnings) {
        String unknown = ", a kind of attention that kvbridge does not know. It is counted as the usual kind.";
        String field = config.spelling("attention_type", "attn_type", "attention_method");
        String type = config.text(field).orElse("full").toLowerCase(Locale.ROOT);
        if (!KNOWN_TYPES.contains(type)) {
            warnings.add(config.describe(field) + unknown);
        }
        if (type.equals("mla") && !config.has("kv_lora_rank")) {
            throw config.refuse(field, "but kv_lora_rank is missing");
        }
        if (config.has("attn_type_list")
                && !config.texts("attn_type_list").stream().allMatch("1"::equals)) {
            warnings.add(config.describe("attn_type_list") + unknown);
        }
    }

    private static int headDimension(ConfigFields config, int queryHeads) {
        OptionalInt given = config.optionalDimension(MAX_DIMENSION, HEAD_DIMENSION);
        if (given.isPresent()) {
            return given.getAsInt();
        }
        int hiddenSize = hiddenSize(config);
        if (hiddenSize % queryHeads != 0 || hiddenSize / queryHeads > MAX_DIMENSION) {
            throw new IllegalArgumentException(config.path("head_dim") + " is missing, and does not follow from a"
                    + " hidden_size of " + hiddenSize + " and " + queryHeads + " num_attention_heads");
        }
        return hiddenSize / queryHeads;
    }

    private static int kvHeads(ConfigFields config, int queryHeads) {
        if (config.isOn("multi_query") && !config.isOn("new_decoder_architecture")) {
            config.ignore(KV_HEADS);
            return 1;
        }
        if (config.has("n_heads_in_group")) {
            return queryHeads / divisor(config, queryHeads, "n_heads_in_group");
        }
        return config.isOn("multi_query_attention")
                ? divisor(config, queryHeads, "multi_query_group_num")
                : divisor(config, queryHeads, KV_HEADS);
    }

    private static int divisor(ConfigFields config, int queryHeads, String... names) {
        int value = config.optionalDimension(MAX_HEADS, names).orElse(queryHeads);
        if (queryHeads % value != 0) {
            throw config.refuse(
                    config.spelling(names), "which does not divide the " + queryHeads + " num_attention_heads");
        }
        return value;
    }

    int planesPerLayer() {
        return latent ? 1 : 2;
    }

    @Override
    public String toString() {
        return (latent ? "a latent" : heads + " KV heads") + " of " + headDimension
                + (valueDimension == headDimension ? "" : " + " + valueDimension);
    }
}
