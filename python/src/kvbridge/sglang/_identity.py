"""All that the bytes of a pool's page depend on. SGLang's own keys cover the tokens, the salt and the adapter."""

import hashlib
import json

from sglang.srt.mem_cache.hicache_storage import HiCacheStorageConfig, PoolName
from sglang.srt.mem_cache.pool_host.mha import MHATokenToKVPoolHost
from sglang.srt.runtime_context import get_model

from kvbridge._engines.weights import sample_weights, weight_files
from kvbridge.store import Namespace

from ._pages import Pages


def model_identity(config: HiCacheStorageConfig, model_id: str | None) -> str:
    """SGLang's name for a model is only a path or an alias, which other weights may take over."""
    model = get_model()
    facts = [config.model_name, model.quantization, model.json_model_override_args, model_id]
    if not model_id:
        files = weight_files(model.model_path, model.revision, model.download_dir)
        if not files:
            raise ValueError(
                f"kvbridge found no safetensors files by which to tell {model.model_path} from another model of its "
                "shape. Set model_id in the backend's extra config to a name for exactly these weights."
            )
        settings = files[0].with_name("config.json")
        facts += [sample_weights(files), settings.read_bytes().hex() if settings.exists() else None]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def namespace_of(model: str, config: HiCacheStorageConfig, name: str, pages: Pages) -> Namespace:
    pool = pages.pool
    # Where one rank writes for all, SGLang still has every rank write its own state, and its own draft's heads.
    own_draft = name in (PoolName.DRAFT, PoolName.DRAFT_SWA) and isinstance(pool, MHATokenToKVPoolHost)
    same_on_all_ranks = config.is_rank_replicated and name != PoolName.MAMBA and not own_draft
    layers = [getattr(pool, end, None) for end in ("start_layer", "end_layer")]
    return Namespace(model, entry_tokens=pages.slots, entry_bytes=pages.entry_bytes).scoped(
        engine="sglang",
        pool=name,
        order=f"{type(pool).__name__} {pool.layout} {pool.dtype} {pages.order}",
        rank="" if same_on_all_ranks else f"{config.tp_rank}/{config.tp_size}",
        stage=f"{config.pp_rank}/{config.pp_size} {layers}",
        context=f"{config.attn_cp_rank}/{config.attn_cp_size}",
    )
