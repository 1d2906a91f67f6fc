"""Every case of sglang-hicache."""

from typing import Any

from ..cases import Case
from ..trial import Trial

_BY_PAGE = ("page_first", "page_first_direct")


def _case(name: str, function: str, *arguments: Any, quick: bool = False, **named: Any) -> Case:
    def run(trial: Trial) -> None:
        from . import runs  # It imports SGLang, which --list does without.

        runs.start(trial.fleet.folder)
        getattr(runs, function)(trial.fleet.folder, *arguments, **named)

    return Case(name, run, quick)


CASES = (
    _case("layouts/heads", "layouts", "heads", ("layer_first", *_BY_PAGE, "page_head"), quick=True),
    _case("layouts/heads/tcp", "layouts", "heads", ("layer_first", "page_first"), paths=["tcp"]),
    _case("layouts/heads/flat-pages", "layouts", "heads", ("layer_first", "page_first"), interface_v1=0),
    _case("layouts/uneven-heads", "layouts", "uneven", _BY_PAGE),
    _case("layouts/latent", "layouts", "latent", ("layer_first", *_BY_PAGE)),
    _case("layouts/sparse", "layouts", "sparse", ("layer_first", *_BY_PAGE)),
    _case("layouts/sliding", "layouts", "sliding", ("layer_first", *_BY_PAGE)),
    _case("layouts/recurrent", "layouts", "recurrent", _BY_PAGE),
    _case("last-state", "last_state", quick=True),
    _case("promise-is-kept", "promise_is_kept", quick=True),
    _case("kept-apart", "kept_apart"),
    _case("bad-calls", "bad_calls"),
    _case("mid-load/killed", "in_mid_load", frozen=False, quick=True),
    _case("mid-load/frozen", "in_mid_load", frozen=True),
    _case("from-disk-and-damaged", "from_disk"),
    _case("three-nodes", "three_nodes"),
    _case("two-ranks", "two_ranks"),
    _case("control/corrupt-entry", "corrupt_entry"),
)
