package io.kvbridge.kv;

import java.util.List;
import java.util.Locale;
import java.util.Set;

/** What an attention layer caches for one token. A latent counts as one head, which is why every rank holds it whole. */
record Attention(boolean latent, int heads, int headDimension) {
    static final int MAX_HEADS = 4096;
    static final int MAX_DIMENSION = 16384;
    static final int MAX_HIDDEN_SIZE = 1 << 20;

    /** Each of these changes what is cached, so that the usual fields would give a wrong size. */
    private static final List<String> UNKNOWN_DESIGNS = List.of(
            "attention_chunk_size",
            "attention_k_eq_v",
            "attention_layers",
            "attn_config",
            "block_configs",
            "block_types",
            "compress_ratios",
            "cross_attention_layers",
            "full_attn_idxs",
            "global_head_dim",
            "hybrid_layer_pattern",
            "index_head_dim",
            "is_encoder_decoder",
            "layer_group_size",
            "linear_attn_config",
            "num_global_key_value_heads",
            "num_key_value_heads_per_layer",
            "num_kv_shared_layers",
            "swa_num_key_value_heads",
            "use_cla");

    private static final Set<String> KNOWN_TYPES =
            Set.of("mha", "gqa", "mqa", "mla", "multihead", "full", "full_attention", "original_full");

    static Attention of(ConfigFields config) {
        refuseUnknownDesigns(config);
        if (config.has("kv_lora_rank") || config.has("qk_rope_head_dim")) {
            int compressed = config.dimension(MAX_DIMENSION, "kv_lora_rank");
            return new Attention(true, 1, compressed + config.dimension(MAX_DIMENSION, "qk_rope_head_dim"));
        }
        int queryHeads = config.dimension(MAX_HEADS, "num_attention_heads", "n_head", "n_heads");
        int dimension = headDimension(config, queryHeads);
        if (config.integer("v_head_dim", 1, MAX_DIMENSION).orElse(dimension) != dimension) {
            throw config.refuse("v_head_dim", "but values must be as long as keys, " + dimension);
        }
        return new Attention(false, kvHeads(config, queryHeads), dimension);
    }

    static int hiddenSize(ConfigFields config) {
        return config.dimension(MAX_HIDDEN_SIZE, "hidden_size", "n_embd", "d_model");
    }

    private static void refuseUnknownDesigns(ConfigFields config) {
        String why = "which stands for a kind of attention that kvbridge does not know";
        for (String field : UNKNOWN_DESIGNS) {
            if (config.inUse(field)) {
                throw config.refuse(field, why);
            }
        }
        String typeField = config.spelling("attention_type", "attn_type");
        String type = config.text(typeField).orElse("full").toLowerCase(Locale.ROOT);
        if (!KNOWN_TYPES.contains(type)) {
            throw config.refuse(typeField, why);
        }
        if (type.equals("mla") && !config.has("kv_lora_rank")) {
            throw config.refuse(typeField, "but kv_lora_rank is missing");
        }
        if (!config.texts("attn_type_list").orElse(List.of()).stream().allMatch("1"::equals)) {
            throw config.refuse("attn_type_list", why);
        }
    }

    private static int headDimension(ConfigFields config, int queryHeads) {
        String field = config.spelling("head_dim", "attention_head_dim", "kv_channels");
        if (config.has(field)) {
            return config.dimension(MAX_DIMENSION, field);
        }
        int hiddenSize = hiddenSize(config);
        if (hiddenSize % queryHeads != 0 || hiddenSize / queryHeads > MAX_DIMENSION) {
            throw new IllegalArgumentException(config.path(field) + " is missing, and does not follow from a"
                    + " hidden_size of " + hiddenSize + " and " + queryHeads + " num_attention_heads");
        }
        return hiddenSize / queryHeads;
    }

    private static int kvHeads(ConfigFields config, int queryHeads) {
        if (config.inUse("multi_query") && !config.inUse("new_decoder_architecture")) {
            return 1;
        }
        String field = config.inUse("multi_query_attention")
                ? "multi_query_group_num"
                : config.spelling("num_key_value_heads", "num_kv_heads", "n_head_kv", "num_attention_groups");
        int heads = config.integer(field, 1, MAX_HEADS).orElse(queryHeads);
        if (queryHeads % heads != 0) {
            throw config.refuse(field, "which does not divide the " + queryHeads + " num_attention_heads");
        }
        return heads;
    }

    int planesPerLayer() {
        return latent ? 1 : 2;
    }
}
