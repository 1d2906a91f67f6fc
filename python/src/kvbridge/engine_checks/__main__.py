"""Runs real engines on loopback, and compares them with one engine alone."""

import argparse
import fnmatch
import importlib.metadata
import json
import os
import secrets
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import cpu, processes, seeded, speed, store_cases, store_speed
from .cases import CASES, Case
from .hicache import cases as hicache_cases
from .processes import CheckError, Program
from .servers import MAIN_MODEL, Fleet, NotRunError
from .trial import Trial

_ENGINES = {"vllm": "vLLM", "sglang": "the factory, host pools and cache controller of SGLang"}
_EXIT_CODES = {"PASS": 0, "FAIL": 1, "NOT_RUN_HARDWARE": 3}


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    cases = _chosen_cases(parser, options)
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0
    engine = options.check.partition("-")[0]
    if engine == "sglang" and (options.model or options.device == "gpu" or options.vllm_argument):
        parser.error("sglang-hicache runs no model, so it takes no --model, --device gpu or --vllm-argument")
    if options.device == "gpu" and not options.model:
        parser.error("--device gpu needs --model, since GPU kernels do not take the seeded models")
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {options.rounds}")
    packages = ["vllm", "vllm-router"] if options.check in ("vllm-handoff", "vllm-speed") else [engine]
    try:
        versions = {name: importlib.metadata.version(name) for name in packages}
        folder = Path(options.out or tempfile.mkdtemp(prefix="kvbridge-engine-checks-")).resolve()
        folder.mkdir(parents=True, exist_ok=True)
    except importlib.metadata.PackageNotFoundError as missing:
        parser.error(f"{missing.name} is not installed")
    except OSError as error:
        parser.error(f"cannot make the folder for --out: {error}")

    gpus = _count_gpus() if options.device != "cpu" and options.model else 0
    figures: dict[str, Any] = {}
    timing = {"vllm-speed": speed, "vllm-store-speed": store_speed}.get(options.check)
    try:
        if options.device == "gpu" and not gpus:
            results = [{"name": case.name, "status": "NOT_RUN_HARDWARE", "detail": "no GPU"} for case in cases]
        else:
            if timing:
                cases = [Case("speed", lambda trial: figures.update(timing.measure(trial, options.rounds)))]
            results = _run_all(cases, _fleet(options, folder, gpus))
    except CheckError as error:
        print(error, file=sys.stderr)
        results = [{"name": "set-up", "status": "FAIL", "detail": str(error)}]
    except KeyboardInterrupt:
        return 130
    statuses = {each["status"] for each in results}
    verdict = next((each for each in ("FAIL", "NOT_RUN_HARDWARE") if each in statuses), "PASS")
    report = {
        "format": 1,
        "engine": engine,
        "version": versions[engine],
        **({"routerVersion": versions["vllm-router"]} if "vllm-router" in versions else {}),
        "model": "none" if engine == "sglang" else options.model or "seeded",
        "gpus": gpus,
        "verdict": verdict,
        "cases": results,
        **figures,
    }
    (folder / "report.json").write_text(json.dumps(report, indent=2))
    where = f"{gpus} GPUs" if gpus else "no GPU"
    summary = f"{verdict} on {_ENGINES[engine]} {versions[engine]} with {where}. The logs are in {folder}"
    print(json.dumps(report) if options.json else "\n".join([*(timing.describe(figures) if timing else ()), summary]))
    return _EXIT_CODES[verdict]


def _chosen_cases(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Case]:
    own_model = options.model or options.device == "gpu"
    every = {"vllm-store": store_cases.cases(), "sglang-hicache": hicache_cases.CASES}.get(options.check, CASES)
    possible = [case for case in every if (case.quick or not options.quick) and not (case.cpu_only and own_model)]
    chosen: set[str] = set()
    for pattern in options.cases.split(","):
        names = fnmatch.filter((case.name for case in possible), pattern.strip())
        if not names:
            parser.error(f"no case matches {pattern!r}; --list names them")
        chosen.update(names)
    return [case for case in possible if case.name in chosen]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="kvbridge-engine-checks", description=__doc__)
    parser.add_argument(
        "check", choices=["vllm-handoff", "vllm-speed", "vllm-store", "vllm-store-speed", "sglang-hicache"]
    )
    parser.add_argument("--model", help="a folder or a hub's name; without it, seeded tiny models run on the CPU")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="with --model, GPUs by default if there are any")
    parser.add_argument("--cases", default="*", metavar="PATTERN,...", help="such as 'mid-copy/*'")
    parser.add_argument("--quick", action="store_true", help="only the slice that CI runs")
    parser.add_argument("--rounds", type=int, default=21, help="of the checks of speed")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    parser.add_argument("--vllm-argument", action="append", default=[], metavar="ARGUMENT", help="for every server")
    parser.add_argument("--out", metavar="DIR", help="for the report and the logs; by default a new temporary folder")
    parser.add_argument("--json", action="store_true", help="print the report")
    return parser


def _count_gpus() -> int:
    import torch

    return int(torch.accelerator.device_count())


def _fleet(options: argparse.Namespace, folder: Path, gpus: int) -> Fleet:
    os.environ.update(processes.QUIET, KVBRIDGE_SECRET=secrets.token_hex(32))
    # Python clears up after killed servers, and need not warn of it.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker,ignore:forkserver")
    if options.check == "sglang-hicache":
        # SGLang builds its hash function with ninja, which lies beside this Python.
        tools = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        os.environ.update(PATH=tools, CUDA_VISIBLE_DEVICES="-1", OMP_NUM_THREADS="1", SGLANG_HOST_IP="127.0.0.1")
        return Fleet(folder, {}, 0, ())
    if not gpus:
        cpu.write_entry_point(folder / "platform")
        sys.path.append(str(folder / "platform"))
        os.environ.update(
            PYTHONPATH=os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(folder / "platform")])),
            CUDA_VISIBLE_DEVICES="-1",  # If it is empty, vLLM expects Triton to find a GPU later.
            HUMMING_DISABLE_PARALLEL_BUILD="1",  # It would build GPU tools in the background.
            TORCHDYNAMO_DISABLE="1",
            OMP_NUM_THREADS="1",
            VLLM_CPU_OMP_THREADS_BIND="nobind",
            VLLM_WORKER_MULTIPROC_METHOD="fork",
        )
        processes.preload(f"{cpu.__name__}.preload")
    if options.model:
        return Fleet(folder, {MAIN_MODEL: options.model}, gpus, options.vllm_argument)
    Program(seeded.__name__, [str(folder / "models"), *seeded.MODELS], {}, folder / "models.log").finish()
    models = {name: str(folder / "models" / name) for name in seeded.MODELS}
    return Fleet(folder, models | {MAIN_MODEL: models["dense"]}, gpus, options.vllm_argument)


def _run_all(cases: Sequence[Case], fleet: Fleet) -> list[dict[str, Any]]:
    try:
        return [_run(case, fleet) for case in cases]
    finally:
        fleet.end_all()


def _run(case: Case, fleet: Fleet) -> dict[str, Any]:
    started, trial = time.monotonic(), Trial(fleet, case.name)
    try:
        case.run(trial)
        status, detail = "PASS", f"{trial.near_ties} replies parted at a tie" if trial.near_ties else ""
    except NotRunError as error:
        status, detail = "NOT_RUN_HARDWARE", str(error)
    except Exception as error:
        status, detail = "FAIL", str(error) if isinstance(error, CheckError) else repr(error)
        with (fleet.folder / "failures.log").open("a") as log:
            traceback.print_exc(file=log)
        fleet.end_all()
    fleet.end_routers()
    seconds = round(time.monotonic() - started, 1)
    print(f"{status:5} {case.name} ({seconds} s) {detail}", file=sys.stderr, flush=True)
    return {"name": case.name, "status": status, "seconds": seconds, "detail": detail}


if __name__ == "__main__":
    sys.exit(main())
