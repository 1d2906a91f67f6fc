"""Every case of vllm-store, in an order that lets neighbours share servers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import store_faults as faults
from . import store_hits as hits
from .cases import TRAINED_MODEL, Case
from .servers import MAIN_MODEL, Spec
from .store_trial import engine
from .trial import Trial

_ON_BOTH_MODELS: dict[str, Callable[[Trial, str], None]] = {
    "from-disk": hits.from_disk,
    "slow-save": faults.slow_save,
    "damaged-files": faults.damaged_files,
    "after-exit": hits.after_exit,
    "mid-load/client-leaves": faults.client_leaves,
    "mid-load/killed": faults.killed,
    "mid-load/frozen": faults.frozen,
    "control/corrupt-entries": faults.corrupt_entries,
    "three-nodes": hits.three_nodes,
}
_QUICK = ("from-disk", "slow-save", "mid-load/killed", "control/corrupt-entries")


def _shared(writer: Spec, reader: Spec, **entries: Any) -> Callable[[Trial], None]:
    return partial(hits.shared, writer_spec=writer, reader_spec=reader, **entries)


def _on(model: str, run: Callable[[Trial, str], None]) -> Callable[[Trial], None]:
    return lambda trial: run(trial, model)


def cases() -> list[Case]:
    """A function, because naming a node reserves its port."""
    heads_first = {"VLLM_KV_CACHE_LAYOUT": "LBHNC"}
    large = {"entry_tokens": 64}
    caching = ("--enable-prefix-caching",)
    # Its own prefix cache serves shorter prompts from the blocks of a loaded window.
    keeps_windows = engine("sliding", ranks=2, arguments=("--prefix-cache-retention-interval=16",))
    return [
        Case("ranks/1-to-2", _shared(engine(), engine(ranks=2)), quick=True),
        Case("ranks/2-to-1", _shared(engine(ranks=2), engine())),
        Case("only-what-is-lacking", hits.only_what_is_lacking, quick=True),
        Case("missed/other-salt", hits.other_salt, quick=True),
        *(Case(name, _on(MAIN_MODEL, run), quick=name in _QUICK) for name, run in _ON_BOTH_MODELS.items()),
        Case("crowd", hits.crowd),
        Case("missed/other-model", partial(hits.kept_apart, other_spec=engine("dense-twin")), cpu_only=True),
        Case("missed/other-tenant", partial(hits.kept_apart, other_spec=engine(settings={"tenant": "other"}))),
        Case("with-handoff", hits.with_handoff),
        Case("stages/2-to-1", _shared(engine(stages=2), engine())),
        Case("stages/1-to-2", _shared(engine(), engine(stages=2))),
        Case("missed/new-epoch", hits.new_epoch, quick=True),
        Case("missed/adapters-and-embeddings", hits.adapters_and_embeddings, cpu_only=True),
        Case(
            "large-entries/heads-first",
            _shared(engine(settings=large), engine(settings=large, environment=heads_first), entry_tokens=64),
        ),
        Case("latent/2-to-1", _shared(engine("latent", ranks=2), engine("latent")), cpu_only=True),
        Case("sliding/1-to-2", _shared(engine("sliding"), keeps_windows, exact_ends=True), quick=True, cpu_only=True),
        Case(
            "recurrent/1-to-2",
            _shared(
                engine("recurrent", arguments=caching),
                engine("recurrent", arguments=caching, ranks=2),
                entry_tokens=48,
                exact_ends=True,
            ),
            cpu_only=True,
        ),
        Case("trained/ranks/1-to-2", _shared(engine(TRAINED_MODEL), engine(TRAINED_MODEL, ranks=2)), cpu_only=True),
        *(Case(f"trained/{name}", _on(TRAINED_MODEL, run), cpu_only=True) for name, run in _ON_BOTH_MODELS.items()),
    ]
