"""Tells weights apart by a sample of their files."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

_MOST_HEADER_BYTES = 100_000_000  # The format's own limit.
_SAMPLE_BYTES = 1024
_SAMPLES_PER_TENSOR = 3
_FILE_NAMES = (
    "model.safetensors.index.json",
    "model.safetensors",
    "consolidated.safetensors",
    "adapter_model.safetensors",
)


def weight_files(model: str, revision: str | None = None, download_dir: str | None = None) -> list[Path]:
    """The safetensors files of a folder, or of a hub's model that has been downloaded."""
    if Path(model).exists():
        return sorted(Path(model).glob("*.safetensors"))
    for name in _FILE_NAMES:
        found = try_to_load_from_cache(model, name, cache_dir=download_dir, revision=revision)
        if isinstance(found, str):
            return sorted(Path(found).parent.glob("*.safetensors"))
    return []


def sample_weights(files: Iterable[Path]) -> str:
    """Digests the name, shape, start, middle and end of every tensor in some safetensors files."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            header_bytes = int.from_bytes(file.read(8), "little")
            if header_bytes > _MOST_HEADER_BYTES:
                raise ValueError(f"{path} is not a safetensors file")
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
