"""Names a model by what decides its cache's values, so that two models of one shape never exchange blocks."""

import hashlib
import json
from pathlib import Path

from vllm.config import ModelConfig, VllmConfig

from kvbridge._engines.weights import sample_weights, weight_files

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


def adapter_identity(path: str) -> str | None:
    """A digest of a LoRA adapter's settings and weights; None if it has no safetensors files that can be read."""
    try:
        files = weight_files(path)
        settings = files[0].with_name("adapter_config.json").read_bytes()
        return hashlib.sha256(settings + sample_weights(files).encode()).hexdigest()
    except (OSError, ValueError, LookupError):
        return None


def _weight_files(model: ModelConfig, download_dir: str | None) -> list[Path]:
    elsewhere = model.model_weights and not Path(model.model).exists()
    files = [] if elsewhere else weight_files(model.model, model.revision, download_dir)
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
