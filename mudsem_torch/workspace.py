"""Where a fit runs: on which of how many ranks, and from memory or from disk. No result depends on it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn

from mudsem_torch.errors import check_flag
from mudsem_torch.memory import free_bytes


@dataclass(frozen=True)
class Workspace:
    """With several ranks, each is given all the data, and the default process group must join them.

    Args:
        stream: keep the tracks' counts and factors in memory-mapped files. None does if they would not fit.
        on_this_machine: how many of the ranks share its memory.
    """

    stream: bool | None = None
    rank: int = 0
    ranks: int = 1
    on_this_machine: int = 1

    def __post_init__(self) -> None:
        if self.stream is not None:
            check_flag("stream", self.stream)

    def free_bytes(self, device: torch.device) -> float:
        return free_bytes(device) / (self.on_this_machine if device.type == "cpu" else 1)

    def share(self, offsets: Tensor) -> slice:
        """This rank's run of rows, which may be empty. `offsets` is the running total of their work."""
        goals = offsets.new_tensor([self.rank, self.rank + 1]) * offsets[-1] // self.ranks
        start, stop = torch.searchsorted(offsets, goals).tolist()
        return slice(start, stop if self.rank + 1 < self.ranks else len(offsets) - 1)

    def add_up(self, statistics: Tensor) -> Tensor:
        """The sum over the ranks, in place. Every rank gets the same bits, and so stops at the same pass."""
        if self.ranks > 1:
            distributed.all_reduce(statistics)
        return statistics

    def from_first(self, value: Any) -> Any:
        """The first rank's plain value."""
        values = [value]
        if self.ranks > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def gather(self, value: Any) -> list[Any]:
        """Every rank's plain value."""
        values = [value] * self.ranks
        if self.ranks > 1:
            distributed.all_gather_object(values, value)
        return values

    def align(self, part: nn.Module) -> None:
        """Take the first rank's weights: rounding on another machine can lead a clustering elsewhere."""
        if self.ranks > 1:
            own = {name: tensor.cpu() for name, tensor in part.state_dict().items()}
            part.load_state_dict(self.from_first(own))


ALONE = Workspace()
