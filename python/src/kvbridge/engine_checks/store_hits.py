"""Prefixes that an engine must load from the store, and those that it must not."""

import base64
import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from .processes import require
from .servers import Spec
from .store_trial import OPERATIONS, await_store, compute, engine, forget, loads, node, require_hit, require_miss, use
from .trial import Trial, grows


def shared(
    trial: Trial, writer_spec: Spec, reader_spec: Spec, entry_tokens: int = 16, exact_ends: bool = False
) -> None:
    """Prompts end before, at and after the end of an entry, and the longest is computed in three chunks."""
    with node().running(trial.fleet.folder):
        writer, reader = use(trial, writer_spec, reader_spec)
        end = max(48, entry_tokens)
        for tokens in (end + 1, 2 * end, 2 * end + 1, 700):
            prompt = trial.prompt(tokens)
            trial.require_equal(prompt, require_miss(writer, prompt, max_tokens=1))
            whole = (tokens - 1 if exact_ends else tokens) // entry_tokens * entry_tokens
            require_hit(trial, reader, prompt, min(whole, tokens - 1))
            # What the load left in the reader's own prefix cache must be right for other requests too.
            for other in (prompt, prompt[: tokens // 2]):
                trial.require_equal(other, compute(reader, other, max_tokens=2))
        node().await_no_holds()


def only_what_is_lacking(trial: Trial) -> None:
    """The reader has the start of a conversation, and the store has its next turn, with the answer."""
    with node().running(trial.fleet.folder):
        writer, reader = use(trial, engine(), engine(ranks=2))
        start = trial.prompt(320)
        compute(reader, start, max_tokens=1)
        question = start + trial.prompt(40)
        with loads(writer, 320):
            answer = compute(writer, question, max_tokens=41)["choices"][0]["logprobs"]["tokens"]
        conversation = question + [int(each.removeprefix("token_id:")) for each in answer] + trial.prompt(10)
        require_hit(trial, reader, conversation, 400 - 320)


def after_exit(trial: Trial, model: str) -> None:
    """A second process, of the same configuration, has only the store from which to know the prompt."""
    with node().running(trial.fleet.folder):
        (first,) = use(trial, engine(model))
        prompt = trial.prompt(700)
        require_miss(first, prompt)
        first.program.kill()
        (second,) = use(trial, engine(model))
        require_hit(trial, second, prompt, 688)


def from_disk(trial: Trial, model: str) -> None:
    with node().running(trial.fleet.folder, disk=True) as restarted:
        writer, reader = use(trial, engine(model), engine(model, ranks=2))
        prompt = trial.prompt(700)
        require_miss(writer, prompt)
        restarted.stop()
        restarted.start()
        await_store(trial, reader)
        require_hit(trial, reader, prompt, 688, "disk")


def three_nodes(trial: Trial, model: str) -> None:
    names = ("first", "second", "third")
    with ExitStack() as stack:
        nodes = [stack.enter_context(node(name).running(trial.fleet.folder)) for name in names]
        writer, reader = use(trial, engine(model, names), engine(model, names[::-1], settings={"paths": ["tcp"]}))
        prompts: list[list[int]] = []
        while len(prompts) < 3 or not all(each.figure("entries") > 20 for each in nodes):
            require(len(prompts) < 40, "a node got no share of the entries")
            prompts.append(trial.prompt(600))
            require_miss(writer, prompts[-1], max_tokens=1)
            require_hit(trial, reader, prompts[-1], 592)
        nodes[1].kill()
        forget(reader)
        for prompt in prompts:
            trial.require_equal(prompt, compute(reader, prompt))


def other_salt(trial: Trial) -> None:
    with node().running(trial.fleet.folder):
        writer, reader = use(trial, engine(), engine(ranks=2))
        prompt = trial.prompt(100)
        require_miss(writer, prompt, cache_salt="one")
        require_miss(reader, prompt, cache_salt="other")
        require_miss(reader, prompt)
        with loads(reader, 96):
            trial.require_equal(prompt, compute(reader, prompt, cache_salt="one"))


def kept_apart(trial: Trial, other_spec: Spec) -> None:
    with node().running(trial.fleet.folder):
        writer, other = use(trial, engine(), other_spec)
        prompt = trial.prompt(100)
        require_miss(writer, prompt)
        require_miss(other, prompt)


def new_epoch(trial: Trial) -> None:
    with node().running(trial.fleet.folder):
        (server,) = use(trial, engine())
        prompt = trial.prompt(100)
        require_miss(server, prompt)
        forget(server)
        require_hit(trial, server, prompt, 96)
        forget(server, new_epoch=True)
        require_miss(server, prompt)
        forget(server)
        require_hit(trial, server, prompt, 96)
        server.program.kill()  # It no longer shares entries with the other cases' servers.


def adapters_and_embeddings(trial: Trial) -> None:
    """After a restart, the adapter `swapped` has other weights under the same name and path."""
    folder = trial.fleet.folder / "adapters"
    for seed, name in enumerate(("kept", "swapped")):
        _write_adapter(folder / name, seed)
    adapters = [f"{name}={folder / name}" for name in ("kept", "swapped")]
    spec = engine(arguments=("--enable-prompt-embeds", "--enable-lora", "--lora-modules", *adapters))
    with node().running(trial.fleet.folder):
        (server,) = use(trial, spec)
        prompt = trial.prompt(100)
        requests: list[tuple[list[int], dict[str, Any]]] = [
            (prompt, {}),
            (prompt, {"model": "kept"}),
            ([], {"prompt": None, "prompt_embeds": _embeddings(1)}),
            ([], {"prompt": None, "prompt_embeds": _embeddings(2)}),
            (prompt, {"model": "swapped"}),
        ]
        answers = [_tokens(require_miss(server, ids, **fields)) for ids, fields in requests]
        require(len(set(answers)) == len(answers), "an adapter or an embedding made no difference")
        server.program.kill()
        _write_adapter(folder / "swapped", 2)
        (server,) = use(trial, spec)
        for (ids, fields), answer in zip(requests[:-1], answers, strict=False):
            with loads(server, 96):
                require(_tokens(compute(server, ids, **fields)) == answer, "a hit gave other tokens")
        require_miss(server, prompt, model="swapped")
    shutil.rmtree(folder)


def crowd(trial: Trial) -> None:
    """48 requests that outgrow the engine's cache, half of them stored, and 8 more whose clients leave."""
    with node().running(trial.fleet.folder):
        writer, server = use(trial, engine(), engine(ranks=2, blocks=64))
        prompts = [trial.prompt(60 + number) for number in range(56)]
        with ThreadPoolExecutor(len(prompts)) as clients:
            list(clients.map(lambda each: writer.complete(each, max_tokens=1), prompts[::2]))
            writer.await_no_blocks()
            preemptions = server.metric("num_preemptions_total")
            replies = [clients.submit(server.complete, each, max_tokens=24) for each in prompts[:48]]
            for prompt in prompts[48:]:
                connection = server.begin(prompt, max_tokens=600, stream=True)
                connection.getresponse().close()
                connection.close()
            list(clients.map(trial.require_equal, prompts, [each.result() for each in replies]))
            server.await_no_blocks()
            require(server.metric("num_preemptions_total") > preemptions, "no request was preempted")
            # What was saved amid the preemptions is right too.
            before = writer.metric(OPERATIONS, operation="load", result="OK")
            list(clients.map(lambda each: trial.require_equal(each, writer.complete(each)), prompts[1::2]))
            require(writer.metric(OPERATIONS, operation="load", result="OK") > before, "nothing had been saved")
        node().await_no_holds()


def with_handoff(trial: Trial) -> None:
    """Prefill loads a prefix from the store and hands the prompt over, and decode saves its answer."""

    def both(role: str) -> Spec:
        children = [trial.fleet.connector(Spec(role)), trial.fleet.connector(engine())]
        multi = {"kv_connector": "MultiConnector", "kv_connector_module_path": None}
        return replace(engine(), connector={**multi, "kv_connector_extra_config": {"connectors": children}})

    with node().running(trial.fleet.folder):
        writer, trial.prefill, trial.decode = use(trial, engine(), both("prefill"), both("decode"))
        start = trial.prompt(200)
        require_miss(writer, start, max_tokens=1)
        prompt = start + trial.prompt(70)
        with loads(trial.prefill, 192), grows(trial.decode, 1, "kvbridge_operations_total", result="OK"):
            reply = trial.hand_over(prompt)
        trial.require_equal(prompt, reply)
        trial.require_no_blocks()
        answer = [int(each.removeprefix("token_id:")) for each in _tokens(reply)]
        require_hit(trial, writer, prompt + answer, 272 - 192)
        node().await_no_holds()


def _tokens(reply: Any) -> tuple[str, ...]:
    return tuple(reply["choices"][0]["logprobs"]["tokens"])


def _write_adapter(folder: Path, seed: int) -> None:
    """For the seeded dense model."""
    import safetensors.torch
    import torch

    folder.mkdir(parents=True, exist_ok=True)
    source = torch.Generator().manual_seed(seed)
    weights = {
        f"base_model.model.model.layers.{layer}.self_attn.v_proj.lora_{name}.weight": torch.randn(
            shape, generator=source
        )
        for layer in range(4)
        for name, shape in (("A", (8, 64)), ("B", (64, 8)))
    }
    safetensors.torch.save_file(weights, folder / "adapter_model.safetensors")
    settings = {"peft_type": "LORA", "r": 8, "lora_alpha": 1, "target_modules": ["v_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(settings))


def _embeddings(seed: int) -> str:
    import torch

    saved = io.BytesIO()
    torch.save(torch.randn((100, 64), generator=torch.Generator().manual_seed(seed)), saved)
    return base64.b64encode(saved.getvalue()).decode()
