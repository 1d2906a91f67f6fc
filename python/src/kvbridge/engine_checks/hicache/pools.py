"""SGLang's own device and host pools for each kind of model, all in unpinned host memory."""

from typing import Any

import torch
from sglang.srt.configs.mamba_utils import Mamba2CacheParams, Mamba2StateShape
from sglang.srt.mem_cache.hicache_storage import PoolName
from sglang.srt.mem_cache.hybrid_cache.host_pool_config import prepare_host_pool_config
from sglang.srt.mem_cache.memory_pool import DSATokenToKVPool, MambaPool, MHATokenToKVPool, MLATokenToKVPool
from sglang.srt.mem_cache.pool_host.dsa import DSAIndexerPoolHost
from sglang.srt.mem_cache.pool_host.mamba import MambaPoolHost
from sglang.srt.mem_cache.pool_host.mha import get_mha_host_pool_cls
from sglang.srt.mem_cache.pool_host.mla import MLATokenToKVPoolHost

PAGE_TOKENS = 64
LAYERS = 3
_TOKENS = 100 * PAGE_TOKENS
_HOST_RATIO = 2
_DEVICE = {
    "size": _TOKENS,
    "page_size": PAGE_TOKENS,
    "dtype": torch.bfloat16,
    "layer_num": LAYERS,
    "device": "cpu",
    "enable_memory_saver": False,
}
_HOST = {"pin_memory": False, "device_capacity_tokens": _TOKENS, "start_layer": 0, "end_layer": LAYERS}


def pools_of(kind: str, layout: str) -> dict[str, tuple[Any, Any]]:
    """Each pool's name, with its device pool and its host pool."""
    if kind == "sparse":
        return _sparse(layout)
    pools = {PoolName.KV: _latent(layout) if kind.startswith("latent") else _heads(layout, kind == "uneven")}
    if kind == "sliding":
        pools[PoolName.SWA] = _heads(layout, uneven=False)
    if kind.endswith("recurrent"):
        pools[PoolName.MAMBA] = _recurrent(layout)
    return {str(name): both for name, both in pools.items()}


def _heads(layout: str, uneven: bool) -> tuple[Any, Any]:
    device = MHATokenToKVPool(
        head_num=2, head_dim=32, v_head_dim=16 if uneven else 32, enable_alt_stream=False, **_DEVICE
    )
    info = _info(device)
    return device, get_mha_host_pool_cls(info)(info, _HOST_RATIO, 0, PAGE_TOKENS, layout, **_HOST)


def _latent(layout: str, device: Any = None) -> tuple[Any, Any]:
    device = device or MLATokenToKVPool(kv_lora_rank=64, qk_rope_head_dim=16, **_DEVICE)
    sizes = {"override_kv_cache_dim": device.kv_cache_dim, "target_layer_num": LAYERS}
    return device, MLATokenToKVPoolHost(_info(device), _HOST_RATIO, 0, PAGE_TOKENS, layout, **sizes, **_HOST)


def _sparse(layout: str) -> dict[str, tuple[Any, Any]]:
    device = DSATokenToKVPool(kv_lora_rank=128, qk_rope_head_dim=16, index_head_dim=128, kv_cache_dim=144, **_DEVICE)
    _, host = _latent(layout, device)
    layers = {layer: layer for layer in range(LAYERS)}
    (sidecar,) = prepare_host_pool_config(
        root=device, full_layer_mapping=layers, transfer_layer_id_max=LAYERS, transfer_page_size=PAGE_TOKENS
    ).sidecars
    indexer = DSAIndexerPoolHost(
        sidecar.buffer_info,
        layer_mapping=sidecar.device_to_host_layer,
        target_device_layer_num=LAYERS,
        num_host_pages=host.page_num,
        transfer_page_size=PAGE_TOKENS,
        layout=layout,
        buffer_device="cpu",
        dtype=device.store_dtype,
        pin_memory=False,
    )
    return {str(PoolName.KV): (device, host), str(PoolName.INDEXER): (device, indexer)}


def _recurrent(layout: str) -> tuple[Any, Any]:
    shape = Mamba2StateShape.create(
        tp_world_size=1, intermediate_size=128, n_groups=2, num_heads=8, head_dim=16, state_size=32, conv_kernel=4
    )
    parameters = Mamba2CacheParams(shape=shape, layers=[0, 1])
    device = MambaPool(size=8, spec_state_size=0, cache_params=parameters, mamba_layer_ids=[0, 1], device="cpu")
    return device, MambaPoolHost(_info(device), _HOST_RATIO, 0, device_capacity=8, pin_memory=False, layout=layout)


def _info(device_pool: Any) -> Any:
    return device_pool.get_device_pool_infos()[0].buffer_info
