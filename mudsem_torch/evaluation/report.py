"""What a protocol returns."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from mudsem_torch.errors import MudsemError


class NotMeasurable(MudsemError):
    """The protocol does not apply to this model or this catalogue."""


@dataclass(frozen=True)
class Report:
    protocol: str
    split: str
    scores: dict[str, dict[str, float]]  # by system and then by metric; the run's model comes first
    sizes: dict[str, int]  # what the scores rest on: tracks, queries and so on
    generated: bool  # from generated data, which says nothing about real music
    tables: dict[str, pa.Table] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)  # Matplotlib's

    @property
    def main(self) -> float:
        """The model's first metric."""
        return next(iter(self.flat().values()))

    def flat(self) -> dict[str, float]:
        """Name the model's scores `split/protocol/metric`, and the others' `split/protocol/metric/system`."""
        return {
            f"{self.split}/{self.protocol}/{metric}{f'/{system}' if place else ''}": score
            for place, (system, scores) in enumerate(self.scores.items())
            for metric, score in scores.items()
        }
