"""What can be measured in a recording."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from mudsem_torch.audio import descriptors
from mudsem_torch.audio.decode import Recording
from mudsem_torch.audio.regions import COEFFICIENTS, find_regions
from mudsem_torch.audio.rhythm import LAGS, rhythm
from mudsem_torch.models.gaussians import fit_gaussians


class Analysis(NamedTuple):
    key: str  # in the cache; give it a new number whenever the results change
    run: Callable[[Recording, torch.device], dict[str, Tensor]]  # each measure's rows
    columns: dict[str, list[str]]  # each measure's names


def _regions(recording: Recording, device: torch.device) -> dict[str, Tensor]:
    regions = find_regions(recording, device)
    return {
        "timbre": regions.gaussians(),
        "rhythm": rhythm(recording, regions.seconds.tolist(), device),
        "gaussian": fit_gaussians(regions.mfccs[None]),
    }


_GAUSSIAN = [f"mfcc_{number}_{moment}" for moment in ("mean", "variance") for number in range(COEFFICIENTS)]
REGIONS = Analysis(
    "regions-1",
    _regions,
    {"timbre": _GAUSSIAN, "rhythm": [f"lag_{lag + 1}" for lag in range(LAGS)], "gaussian": _GAUSSIAN},
)
DESCRIPTORS = Analysis(
    "descriptors-1",
    lambda recording, device: {"features": descriptors.describe(recording, device)[None]},
    {"features": descriptors.NAMES},
)
ANALYSES = {analysis.key: analysis for analysis in (REGIONS, DESCRIPTORS)}
