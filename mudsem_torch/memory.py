"""How much memory there is to take, so that work which cannot fit is refused before it begins."""

from collections.abc import Iterator
from pathlib import Path

import torch

from mudsem_torch.errors import MudsemError


def free_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    import psutil

    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    if psutil.LINUX:
        room += [limit - used.rss + used.shared for limit in _group_limits()]
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            room += [limit - taken for limit in process.rlimit(kind)[:1] if limit != psutil.RLIM_INFINITY]
    return max(min(room), 0)


def require(needed: float, free: float, what: str, advice: str) -> None:
    if needed > free:
        raise MudsemError(
            f"{what} needs about {needed / 1e9:,.2f} GB, but {free / 1e9:,.2f} GB is free. {advice}"
        )


def _group_limits() -> Iterator[int]:
    """Those that a container or a SLURM job sets, through either version of cgroups."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for level in (Path(group), *Path(group).parents):
            path = Path(f"/sys/fs/cgroup/{controller}{level}", name)
            if path.exists() and (limit := path.read_text().strip()).isdecimal():
                yield int(limit)
