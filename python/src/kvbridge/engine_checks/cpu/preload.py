"""Imported once by the process that the servers are forked from, which saves each most of its start-up."""

import gc
import importlib

from vllm.model_executor.models.registry import ModelRegistry

from . import delta_net, runner

_ARCHITECTURES = (
    "LlamaForCausalLM",
    "DeepseekV3ForCausalLM",
    "Gemma3ForCausalLM",
    "NemotronHForCausalLM",
    "Qwen3_5ForCausalLM",
    "GPT2LMHeadModel",
)

for _module in (
    "vllm.entrypoints.cli.benchmark.main",
    "vllm.entrypoints.cli.run_batch",
    "vllm.entrypoints.cli.serve",
    "vllm.v1.engine.core",
    "vllm.v1.executor.multiproc_executor",
    "vllm.v1.worker.cpu_worker",
    f"{__package__}.attention",
):
    importlib.import_module(_module)

# vLLM would start a new interpreter to inspect each model class that it knows only by name.
for _architecture in _ARCHITECTURES:
    ModelRegistry.register_model(_architecture, ModelRegistry.models[_architecture].load_model_cls())

runner.install()
delta_net.install()
gc.freeze()
