"""How much memory a training will take."""

from typing import Any

import torch

from mudsem_torch.memory import free_bytes, require

LIBRARIES = 1.1e9  # torch, Lightning and Numba

# The arrays of (tracks, k) that each model must hold. An aspect model's fit can stream; its index cannot.
_TRACK_ARRAYS = {"aspect": 1, "blend": 1.4, "lsa": 1.25, "nmf": 4, "som": 0}


def check_room(model: str, options: dict[str, Any], tracks: int, terms: int, device: torch.device) -> None:
    if model in _TRACK_ARRAYS:
        k = options["k"]
        workings = 32 * (min(k, terms) if model == "lsa" else k) ** 2  # of the clusters, or of the axes
        workings += 16 * min(options.get("linked_tags", 0), terms) ** 2
        needed = 4 * k * (_TRACK_ARRAYS[model] * tracks + 6 * terms) + workings
        advice = "Lower k" + ", or raise data.min_tracks" * (terms > tracks / 10)
        require(
            32_000 * k + 600 * tracks if model == "som" else needed,
            free_bytes(device),
            f"{model} at k={k:,} for {tracks:,} tracks and {terms:,} terms on {device}",
            advice + ", or set trainer.accelerator=cpu" * (device.type == "cuda"),
        )


def training_bytes(model: str, k: int, tracks: int, terms: int, non_zeros: int) -> float:
    """The peak of `train.py` on the CPU, for "aspect" or "blend".

    The counts exist as tags, as terms, and twice more for the kernel. Cross-fitting makes two rows a track.
    """
    factors = 4 * k * (3 * tracks + 8 * terms)
    return LIBRARIES + 64 * non_zeros + 500 * tracks + factors + (2e8 + 16 * k * terms) * (model == "blend")
