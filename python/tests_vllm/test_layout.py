from types import SimpleNamespace

import pytest
import torch
from vllm.v1.kv_cache_interface import ChunkedLocalAttentionSpec, FullAttentionSpec, KVCacheGroupSpec, KVQuantMode

import kvbridge as kb
from kvbridge.vllm._layout import Layout

NAME = "model.layers.3.self_attn.attn"
SIZES = {"block_size": 16, "num_kv_heads": 2, "head_size": 8}
PLAIN = FullAttentionSpec(**SIZES, dtype=torch.bfloat16)


def layout(spec=PLAIN, shape=(4, 2, 16, 16), backend="FLASH_ATTN", name=NAME, context=1, cache_dtype="auto", fill=0):
    parallel = SimpleNamespace(
        tensor_parallel_size=1, decode_context_parallel_size=context, prefill_context_parallel_size=1
    )
    layer = SimpleNamespace(get_attn_backend=lambda: SimpleNamespace(get_name=lambda: backend))
    config = SimpleNamespace(
        parallel_config=parallel,
        cache_config=SimpleNamespace(cache_dtype=cache_dtype),
        compilation_config=SimpleNamespace(static_forward_context={name: layer}),
    )
    cache = SimpleNamespace(
        num_blocks=4,
        kv_cache_tensors=[SimpleNamespace(layers=[name])],
        kv_cache_groups=[KVCacheGroupSpec([name], spec)],
    )
    view = torch.full(shape, fill, dtype=spec.dtype)
    return Layout(config, cache, {name: view}, ()), view


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shape": (2, 4, 16, 2, 8)}, "of shape"),
        ({"shape": (4, 16, 2, 16)}, "heads, tokens and values"),
        ({"name": "attention"}, "the cache of attention"),
        ({"backend": "CPU_ATTN"}, "how CPU_ATTN arranges"),
        ({"context": 2}, "context parallelism"),
        ({"spec": ChunkedLocalAttentionSpec(**SIZES, dtype=torch.bfloat16, attention_chunk_size=32)}, "ChunkedLocal"),
        ({"spec": FullAttentionSpec(**SIZES, dtype=torch.uint8, kv_quant_mode=KVQuantMode.NVFP4)}, "NVFP4"),
    ],
)
def test_a_cache_that_is_not_understood_is_refused(change, cause):
    with pytest.raises(ValueError, match=f"kvbridge does not understand .*{cause}"):
        layout(**change)


@pytest.mark.parametrize(
    ("decodes_format", "reason", "value"), [("fp8_e4m3", "NONE", 7), ("fp8_e5m2", "LAYOUT_MISMATCH", 0)]
)
def test_fp8_bytes_go_only_to_a_cache_of_the_same_format(decodes_format, reason, value):
    fp8 = FullAttentionSpec(**SIZES, dtype=torch.uint8, kv_quant_mode=KVQuantMode.FP8_PER_TENSOR)
    source, _ = layout(fp8, cache_dtype="fp8_e4m3", fill=7)
    target, view = layout(fp8, cache_dtype=decodes_format)
    key = kb.PromptKey.of_tokens([1])
    with kb.Bridge("127.0.0.1:0") as prefill, kb.Bridge() as decode:
        offered, wanted = kb.KvCache(prefill, "m", source.groups), kb.KvCache(decode, "m", target.groups)
        with kb.PromptServer(offered) as server, offered.claim(16, [[1]]) as prompt, wanted.claim(16, [[2]]) as slots:
            server.park(key, prompt, 60)
            outcome = kb.PromptClient(wanted, "127.0.0.1").prompt(prefill.address, key).fetch(slots, 60).wait()
    assert (outcome.reason, view[2].unique().tolist()) == (reason, [value])
