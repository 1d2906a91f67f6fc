from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file
from transformers import LlamaConfig

from kvbridge.vllm._identity import adapter_identity, model_identity

WEIGHTS = {"a": torch.arange(4096.0), "b": torch.ones(3), "empty": torch.ones(0)}


def identity(folder, *files, model_id=None, dtype=torch.float32, **settings):
    folder.mkdir()
    for number, tensors in enumerate(files):
        save_file(tensors, folder / f"{number}.safetensors")
    hf_config = LlamaConfig(**settings)
    hf_config.name_or_path = str(folder)
    model = SimpleNamespace(
        model=str(folder), model_weights="", revision=None, hf_config=hf_config, dtype=dtype, quantization=None
    )
    loading = SimpleNamespace(download_dir=None)
    return model_identity(SimpleNamespace(model_config=model, speculative_config=None, load_config=loading), model_id)


def test_a_model_is_the_same_in_another_folder_and_in_other_files(tmp_path):
    split = [{name: tensor} for name, tensor in reversed(WEIGHTS.items())]
    assert identity(tmp_path / "here", WEIGHTS) == identity(tmp_path / "there", *split)


def test_other_weights_settings_or_precision_make_another_model(tmp_path):
    found = {
        identity(tmp_path / "1", WEIGHTS),
        identity(tmp_path / "2", WEIGHTS | {"b": torch.zeros(3)}),
        identity(tmp_path / "3", WEIGHTS, rms_norm_eps=0.5),
        identity(tmp_path / "4", WEIGHTS, dtype=torch.bfloat16),
    }
    assert len(found) == 4


def test_weights_that_cannot_be_read_need_a_name(tmp_path):
    with pytest.raises(ValueError, match="Set model_id"):
        identity(tmp_path / "1")
    assert identity(tmp_path / "2", model_id="v1") == identity(tmp_path / "3", model_id="v1")
    assert identity(tmp_path / "4", model_id="v1") != identity(tmp_path / "5", model_id="v2")


def test_an_adapter_is_known_by_its_weights_and_settings(tmp_path):
    def identity(weights, settings):
        save_file(weights, tmp_path / "adapter_model.safetensors")
        (tmp_path / "adapter_config.json").write_text(settings)
        return adapter_identity(str(tmp_path))

    assert adapter_identity(str(tmp_path)) is None
    assert adapter_identity(str(tmp_path / "absent")) is None
    first = identity(WEIGHTS, '{"lora_alpha": 1}')
    assert first == identity(WEIGHTS, '{"lora_alpha": 1}')
    assert first != identity(WEIGHTS, '{"lora_alpha": 2}')
    assert first != identity({**WEIGHTS, "b": torch.zeros(3)}, '{"lora_alpha": 1}')
    (tmp_path / "adapter_model.safetensors").write_bytes(b"not a safetensors file")
    assert adapter_identity(str(tmp_path)) is None
