"""How much memory a training will take."""

from typing import Any

import torch

from mudsem_torch.library.registry import build_model
from mudsem_torch.memory import free_bytes, require

LIBRARIES = 1.25e9  # torch, Lightning and Numba

# The arrays of (tracks, k) that each model must hold. An aspect model's fit can stream; its index cannot.
_TRACK_ARRAYS = {"aspect": 1, "blend": 1.4, "lsa": 1.25, "nmf": 4, "som": 0}


def check_room(
    model: str, options: dict[str, Any], tracks: int, terms: int, non_zeros: int, device: torch.device
) -> None:
    if model in _TRACK_ARRAYS:
        advice = "Lower k" + ", or raise data.min_tracks" * (terms > tracks / 10)
        require(
            _least_bytes(model, options, tracks, terms, non_zeros * (device.type == "cpu")),
            free_bytes(device),
            f"{model} at k={options['k']:,} for {tracks:,} tracks and {terms:,} terms on {device}",
            advice + ", or set trainer.accelerator=cpu" * (device.type == "cuda"),
        )


def training_bytes(model: str, k: int, tracks: int, terms: int, non_zeros: int) -> float:
    """The peak of `train.py` on the CPU, for "aspect" or "blend", with nothing streamed.

    The counts exist as tags and as terms. The fit lays them out twice more, with two rows a track.
    """
    catalogue, fit = 16 * non_zeros + 500 * tracks, 16 * non_zeros + 8 * k * tracks
    least = _least_bytes(model, build_model(model, {}, k=k).options, tracks, terms, non_zeros)
    return LIBRARIES + catalogue + fit + least


def _least_bytes(model: str, options: dict[str, Any], tracks: int, terms: int, non_zeros: int) -> float:
    """What the model and the index add to the catalogue, even if the fit is streamed."""
    k = options["k"]
    postings = 12 * non_zeros
    if model == "som":
        return postings + 32_000 * k + 600 * tracks
    workings = 32 * (min(k, terms) if model == "lsa" else k) ** 2  # of the clusters, or of the axes
    workings += 16 * min(options.get("linked_tags", 0), terms) ** 2
    return postings + 4 * k * (_TRACK_ARRAYS[model] * tracks + 6 * terms) + workings
