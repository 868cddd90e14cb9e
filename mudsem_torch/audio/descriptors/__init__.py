"""Saari's audio descriptors. The thesis only names them; docs/descriptors.md defines ours."""

from collections.abc import Callable

import torch
from torch import Tensor

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import Recording
from mudsem_torch.audio.descriptors import harmony, pulse, timbre
from mudsem_torch.audio.descriptors.presets import ALL_PAIRS, NAMES, PRESETS
from mudsem_torch.audio.descriptors.series import statistics

__all__ = ["NAMES", "PRESETS", "describe"]

PIECE_SECONDS = 900


def describe(recording: Recording, device: torch.device) -> Tensor:
    """The values of `NAMES`. A long recording gets the mean over its pieces, which bounds the memory."""
    pieces = torch.stack([_describe_piece(piece, device) for piece in recording.pieces(PIECE_SECONDS)])
    return pieces[spectra.sounding(pieces[:, NAMES.index("rms_mean")])].mean(0)


def _describe_piece(recording: Recording, device: torch.device) -> Tensor:
    """Silent frames have no timbre or harmony, and are left out of those."""

    def over_frames(
        size: int, hop: int, features: Callable[[Tensor], dict[str, Tensor]]
    ) -> dict[str, Tensor]:
        parts = list(map(features, spectra.frames(recording, size, hop, device)))
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    short = over_frames(timbre.FRAME, timbre.HOP, timbre.frame_features)
    long = over_frames(harmony.FRAME, harmony.HOP, harmony.frame_features)
    found: dict[tuple[str, str], float] = {}
    for series in [
        *timbre.timbre_series(_sounding(short, short["rms"])),
        *pulse.pulse_series(short["mel"], short["envelope"]),
        *harmony.harmony_series(_sounding(long, long["notes"].norm(dim=1))),
    ]:
        for statistic, values in statistics(series).items():
            found |= {
                (name, statistic): value for name, value in zip(series.features, values.tolist(), strict=True)
            }
    return torch.tensor([found[pair] for pair in ALL_PAIRS], device="cpu")


def _sounding(frames: dict[str, Tensor], amplitude: Tensor) -> dict[str, Tensor]:
    kept = spectra.sounding(amplitude)
    return {name: values[kept] for name, values in frames.items()}
