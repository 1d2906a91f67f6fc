"""A vLLM platform for tests only: it runs vLLM's CUDA wheel on a machine with no GPU.

vLLM publishes no CPU build on PyPI. This plugin keeps vLLM's scheduler, cache allocation, model
runner and models, and supplies in plain torch the few kernels that a CPU build would compile.
Installing kvbridge does not activate it; `write_entry_point` does.
"""

from pathlib import Path


def platform_class() -> str:
    """The entry point that vLLM calls."""
    return f"{__name__}.platform.PlainTorchPlatform"


def write_entry_point(folder: Path) -> None:
    """Activates the platform in every vLLM that has `folder` on its PYTHONPATH."""
    info = folder / "kvbridge_test_platform-1.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: kvbridge-test-platform\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[vllm.platform_plugins]\nkvbridge_test_platform = {__name__}:platform_class\n"
    )
