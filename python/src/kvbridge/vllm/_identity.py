"""Names a model by what decides its cache's values, so that two models of one shape never exchange blocks."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from vllm.config import ModelConfig, VllmConfig

_SAMPLE_BYTES = 1024
_SAMPLES_PER_TENSOR = 3
_NOT_ABOUT_THE_MODEL = ("_name_or_path", "transformers_version")


def model_identity(config: VllmConfig, model_id: str | None) -> str:
    """The same wherever the files lie and however the model is split. `model_id` stands in for the weights."""
    models = [config.model_config]
    if config.speculative_config and config.speculative_config.draft_model_config:
        models.append(config.speculative_config.draft_model_config)
    digest = hashlib.sha256()
    for model in models:
        weights = model_id or sample_weights(_weight_files(model, config.load_config.download_dir))
        facts = [weights, _without_origin(model.hf_config.to_dict()), str(model.dtype), model.quantization]
        digest.update(json.dumps(facts, sort_keys=True, default=str).encode())
    return f"{config.model_config.hf_config.model_type}-{digest.hexdigest()[:32]}"


def sample_weights(files: Iterable[Path]) -> str:
    """Digests the name, shape, start, middle and end of every tensor in some safetensors files."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            header_bytes = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(header_bytes))
            header.pop("__metadata__", None)
            for name, tensor in header.items():
                start, end = (8 + header_bytes + each for each in tensor["data_offsets"])
                size = min(_SAMPLE_BYTES, end - start)
                digest = hashlib.sha256(json.dumps([name, tensor["dtype"], tensor["shape"]]).encode())
                for sample in range(_SAMPLES_PER_TENSOR):
                    offset = start + (end - start - size) * sample // (_SAMPLES_PER_TENSOR - 1)
                    digest.update(os.pread(file.fileno(), size, offset))
                digests.append(digest.digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _weight_files(model: ModelConfig, download_dir: str | None) -> list[Path]:
    folder = Path(model.model)
    files = sorted(folder.glob("*.safetensors"))
    if not folder.exists() and not model.model_weights:
        # The weights are loaded by now, so the hub's cache has them.
        for name in ("model.safetensors.index.json", "model.safetensors", "consolidated.safetensors"):
            found = try_to_load_from_cache(model.model, name, cache_dir=download_dir, revision=model.revision)
            if isinstance(found, str):
                files = sorted(Path(found).parent.glob("*.safetensors"))
    if not files:
        raise ValueError(
            f"kvbridge found no safetensors files by which to tell {model.model} from another model of its shape. "
            "Set model_id in kv_connector_extra_config to a name for exactly these weights, on both sides."
        )
    return files


def _without_origin(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _without_origin(each) for key, each in value.items() if key not in _NOT_ABOUT_THE_MODEL}
    return value
