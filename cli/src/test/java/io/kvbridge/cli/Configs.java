package io.kvbridge.cli;

import java.util.Map;

/** Small models of each kind of attention. */
final class Configs {
    /** 4 layers x K and V x 4 heads x 8 values x 2 bytes: 512 bytes a token. */
    static final String GROUPED = """
            {"num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 8, "num_key_value_heads": 4,
             "torch_dtype": "bfloat16", "model_type": "llama"}""";

    /** 3 layers x (16 + 3) values x 2 bytes: 114 bytes a token, in runs that are no multiple of 8. */
    static final String LATENT = """
            {"num_hidden_layers": 3, "hidden_size": 64, "num_attention_heads": 8, "kv_lora_rank": 16,
             "qk_rope_head_dim": 3, "torch_dtype": "bfloat16"}""";

    /** 128 bytes a token, and as much again for the last 40 tokens. It names no type. */
    static final String SLIDING = """
            {"num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 8, "num_key_value_heads": 4,
             "sliding_window": 40, "layer_types": ["sliding_attention", "full_attention"]}""";

    /** 128 bytes a token, and a state of ((4 + 4 + 4) x 8 x 3 + 4 x 8 x 8) x 2 = 1,088 bytes. */
    static final String HYBRID = """
            {"text_config": {"num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 8,
             "num_key_value_heads": 4, "dtype": "bfloat16", "layer_types": ["linear_attention", "full_attention"],
             "linear_num_key_heads": 4, "linear_key_head_dim": 8, "linear_num_value_heads": 4,
             "linear_value_head_dim": 8, "linear_conv_kernel_dim": 4, "time_step_limit": [0.0, Infinity]}}""";

    static final Map<String, String> BY_NAME =
            Map.of("grouped", GROUPED, "latent", LATENT, "sliding", SLIDING, "hybrid", HYBRID);

    private Configs() {}
}
