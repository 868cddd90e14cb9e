"""How much memory a training will take."""

LIBRARIES = 1.1e9  # torch, Lightning and Numba


def training_bytes(model: str, k: int, tracks: int, terms: int, non_zeros: int) -> float:
    """The peak of `train.py` on the CPU, for "aspect" or "blend".

    The counts exist as tags, as terms, and twice more for the kernel. Cross-fitting makes two rows a track.
    """
    factors = 4 * k * (3 * tracks + 8 * terms)
    return LIBRARIES + 64 * non_zeros + 500 * tracks + factors + (2e8 + 16 * k * terms) * (model == "blend")
