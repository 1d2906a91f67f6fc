"""Writes tiny models with seeded weights, one for each kind of cache.

python -m kvbridge.engine_checks.seeded FOLDER NAME...
"""

import sys
from pathlib import Path
from typing import Any

_SHARED = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "max_position_embeddings": 2048,
    # Large weights make the next token depend on the whole prompt, so a wrong cache shows.
    "initializer_range": 0.3,
    "tie_word_embeddings": False,
    "bos_token_id": None,
    "eos_token_id": None,
    "pad_token_id": None,
}
_DENSE = {"num_hidden_layers": 4, "num_key_value_heads": 2, "head_dim": 32}

# The seed, transformers' name of the design, and its settings.
MODELS: dict[str, tuple[int, str, dict[str, Any]]] = {
    "dense": (1, "llama", _DENSE),
    "dense-twin": (2, "llama", _DENSE),
    "latent": (
        3,
        "deepseek_v3",
        {
            "num_hidden_layers": 2,
            "first_k_dense_replace": 2,
            "num_key_value_heads": 4,
            "kv_lora_rank": 512,
            "q_lora_rank": None,
            "qk_rope_head_dim": 64,
            "qk_nope_head_dim": 16,
            "v_head_dim": 16,
        },
    ),
    "sliding": (
        4,
        "gemma3_text",
        {
            **_DENSE,
            "num_hidden_layers": 3,
            "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
            "sliding_window": 40,
            "query_pre_attn_scalar": 32,
        },
    ),
    "recurrent": (
        5,
        "nemotron_h",
        {
            "hybrid_override_pattern": "M*M-",
            "num_key_value_heads": 2,
            "head_dim": 32,
            "mamba_num_heads": 8,
            "mamba_head_dim": 16,
            "ssm_state_size": 32,
            "n_groups": 2,
            "chunk_size": 16,
        },
    ),
    "delta-net": (
        6,
        "qwen3_5_text",
        {
            **_DENSE,
            "num_hidden_layers": 3,
            "layer_types": ["linear_attention", "full_attention", "linear_attention"],
            "linear_num_key_heads": 2,
            "linear_num_value_heads": 4,
            "linear_key_head_dim": 32,
            "linear_value_head_dim": 16,
        },
    ),
}


def write(name: str, folder: Path) -> None:
    """Writes the model, and a tokenizer that makes one token of each byte."""
    import tokenizers
    import torch
    import transformers

    seed, design, settings = MODELS[name]
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(design, **(_SHARED | settings))
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {letter: number for number, letter in enumerate(alphabet)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    template = "{% for each in messages %}{{ each.role }}: {{ each.content }}\n{% endfor %}"
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template).save_pretrained(folder)


if __name__ == "__main__":
    for each in sys.argv[2:]:
        write(each, Path(sys.argv[1], each))
