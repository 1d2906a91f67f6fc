package io.kvbridge.kv;

import java.util.Collections;

/** Small configs with the fields, and the sizes, of published models. */
final class Configs {
    static final String LLAMA_8B = dense(32, 4096, 32, 8, "'torch_dtype': 'bfloat16'");
    static final String LLAMA_70B = dense(80, 8192, 64, 8, "'torch_dtype': 'bfloat16'");
    static final String QWEN3_FP8_WEIGHTS = dense(94, 4096, 64, 4, """
            'head_dim': 128, 'sliding_window': null, 'use_sliding_window': false, 'max_window_layers': 94,
            'torch_dtype': 'bfloat16', 'quantization_config': {'quant_method': 'fp8', 'fmt': 'e4m3'}""");
    static final String QWEN3_VL = json("{'vision_config': {'hidden_size': 1152}, 'text_config': "
            + dense(36, 4096, 32, 8, "'head_dim': 128, 'dtype': 'bfloat16'") + "}");
    static final String DEEPSEEK_V3 = dense(
            61,
            7168,
            128,
            128,
            "'kv_lora_rank': 512, 'qk_rope_head_dim': 64, 'v_head_dim': 128, 'torch_dtype': 'bfloat16'");
    static final String GPT_OSS = dense(
            24,
            2880,
            64,
            8,
            "'head_dim': 64, 'sliding_window': 128, " + layerTypes(12, "sliding_attention", "full_attention"));
    static final String QWEN35 = dense(
            64,
            5120,
            24,
            4,
            """
            'head_dim': 256, 'dtype': 'bfloat16', 'mamba_ssm_dtype': 'float32', 'linear_conv_kernel_dim': 4,
            'linear_key_head_dim': 128, 'linear_num_key_heads': 16,
            'linear_value_head_dim': 128, 'linear_num_value_heads': 48,""" + layerTypes(16, "linear_attention", "linear_attention", "linear_attention", "full_attention"));
    static final String NEMOTRON_H =
            dense(118, 8192, 64, 8, """
            'attention_head_dim': 128, 'torch_dtype': 'bfloat16', 'time_step_limit': [0.0, Infinity],
            'mamba_num_heads': 256, 'mamba_head_dim': 64, 'ssm_state_size': 256, 'n_groups': 8, 'conv_kernel': 4,
            'hybrid_override_pattern': '""" + "M-M-M-M*-" + "M-M-M-M-M*-".repeat(9) + "M-M-M-M-M-'");

    private Configs() {}

    static String dense(int layers, int hiddenSize, int heads, int kvHeads, String more) {
        return json("{'num_hidden_layers': " + layers + ",\n'hidden_size': " + hiddenSize
                + ",\n'num_attention_heads': " + heads + ",\n'num_key_value_heads': " + kvHeads
                + (more.isEmpty() ? "" : ",\n" + more) + "}");
    }

    static String layerTypes(int repeats, String... period) {
        return "'layer_types': ['" + String.join("', '", Collections.nCopies(repeats, String.join("', '", period)))
                + "']";
    }

    static String json(String singleQuoted) {
        return singleQuoted.replace('\'', '"');
    }
}
