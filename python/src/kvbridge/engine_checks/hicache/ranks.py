"""One of two tensor-parallel ranks, whose controllers agree on each hit through gloo.

python -m kvbridge.engine_checks.hicache.ranks RENDEZVOUS-FILE NODE RANK
"""

import sys
from pathlib import Path

from sglang.srt.runtime_context import get_parallel

from ..processes import require
from .host import Host, join
from .runs import prompt


def main(rendezvous: Path, node: str, rank: int) -> None:
    join(rendezvous, rank, 2)
    group = get_parallel().tp_group
    for kind in ("heads", "latent", "latent-recurrent"):
        with Host(rendezvous.parent, kind, "page_first", {"nodes": node}, rank=rank) as host:
            tokens = prompt(10)
            for _ in range(2):
                require(not host.load(tokens), f"{kind}: a new prompt, or a cleared one, hit")
                _, own = host.save(tokens)
                first = group.broadcast_object(own)
                group.barrier()
                # The ranks' pools hold different bytes, so a load shows who wrote each entry.
                wanted = own if kind == "heads" else {**own, "kv": first["kv"]}
                require(host.load(tokens) == wanted, f"{kind}: rank {rank} got other bytes")
                host.controller.clear_storage_backend()
            tokens = prompt(10)
            if rank == 0:
                host.save(tokens)
            group.barrier()
            require(bool(host.load(tokens)) == (kind == "latent"), f"{kind}: wrong hit after only one rank wrote")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
