"""vLLM's CPU platform, without the parts that need its compiled kernels."""

from typing import Any

import torch
from vllm.platforms.cpu import CpuPlatform

from . import kernels


class PlainTorchPlatform(CpuPlatform):
    """Runs eagerly, on the model runner that needs no Triton."""

    simple_compile_backend = "eager"

    @classmethod
    def import_kernels(cls) -> None:
        for kernel in kernels.ALL:
            setattr(torch.ops._C, kernel.__name__, kernel)

    @classmethod
    def get_attn_backend_cls(
        cls, selected_backend: Any, attn_selector_config: Any, num_heads: int | None = None
    ) -> str:
        if attn_selector_config.use_mla:
            return "vllm.v1.attention.backends.mla.cpu_mla.CPUMLABackend"
        return f"{__package__}.attention.PagedBackend"

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        vllm_config.parallel_config.worker_cls = "vllm.v1.worker.cpu_worker.CPUWorker"
        vllm_config.compilation_config.custom_ops = ["none"]
        vllm_config.compilation_config.cudagraph_capture_sizes = []
        vllm_config.kernel_config.enable_jit_warmup = False
