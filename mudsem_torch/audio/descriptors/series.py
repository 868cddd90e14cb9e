"""Features over time, and what can be said of any of them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from mudsem_torch.audio.spectra import TINY


class Series(NamedTuple):
    """Some features on one clock."""

    per_second: float
    features: dict[str, Tensor]  # each (time,)


def windows(series: Tensor, size: float, hop: float) -> Tensor:
    """(time, ...) to (windows, ..., size). A series shorter than a window is one window."""
    return series.unfold(0, min(max(round(size), 1), len(series)), max(round(hop), 1))


def statistics(series: Series) -> dict[str, Tensor]:
    """Each statistic, (features,). Texture windows are a second long and overlap by half."""
    values = torch.stack(list(series.features.values()), dim=1)
    texture = windows(values, series.per_second, series.per_second / 2)
    means = texture.mean(2)
    stds = (texture - means[..., None]).square_().mean(2).sqrt_()
    found = {}
    for suffix, over in (("", values), ("_of_means", means), ("_of_stds", stds)):
        found[f"mean{suffix}"] = over.mean(0)
        found[f"std{suffix}"] = (over - found[f"mean{suffix}"]).square_().mean(0).sqrt_()
    time = (torch.arange(len(values), device=values.device) - (len(values) - 1) / 2) / len(values)
    found["slope"] = time @ (values - found["mean"]) / time.square().sum().clamp(min=TINY)
    found["entropy"] = entropy((values - values.amin(0)).T)
    return found


def entropy(weights: Tensor) -> Tensor:
    """Along the last axis, from 0 for a single peak to 1 for an even spread."""
    shares = weights / weights.sum(-1, keepdim=True).clamp(min=TINY)
    return (
        -(shares * shares.clamp(min=TINY).log_()).sum(-1) / shares.new_tensor(max(weights.shape[-1], 2)).log()
    )


def novelty(vectors: Tensor, reach: int) -> Tensor:
    """(time,) how far the `reach` steps after each moment lie from those before it, from 0 to 1.

    This equals Foote's checkerboard kernel on the matrix of cosines, which is never made.
    """
    units = pad(normalize(vectors).T[None], (reach, reach - 1), "replicate")
    means = torch.nn.functional.avg_pool1d(units, reach, 1)[0]
    return (means[:, reach:] - means[:, :-reach]).square().sum(0) / 4


def repetition(vectors: Tensor, per_second: float) -> Tensor:
    """For each quarter of a second, its highest cosine with any from one to eight seconds before.

    The vectors are centred on their mean, so this measures the return of what varies. Zero for a short clip.
    """
    step = max(round(per_second / 4), 1)
    pooled = windows(vectors, step, step).mean(2)
    units = normalize(pooled - pooled.mean(0), eps=1e-3 * float(pooled.norm(dim=1).mean()) + TINY)
    nearest, farthest = (max(round(seconds * per_second / step), 1) for seconds in (1, 8))
    if len(units) <= nearest:
        return units.new_zeros(1)
    earlier = pad(units[:-nearest], (0, 0, farthest - nearest, 0)).unfold(0, farthest - nearest + 1, 1)
    parts = zip(units[nearest:].split(1024), earlier.split(1024), strict=True)
    return torch.cat([(now[:, None] @ before).amax((1, 2)) for now, before in parts])


def refine_peak(curves: Tensor, places: Tensor, logarithmic: bool = False) -> Tensor:
    """(n, m) the places of peaks in (n, length) curves, between samples, by a parabola through three."""
    three = torch.stack(
        [curves.gather(1, (places + step).clamp(0, curves.shape[1] - 1)) for step in (-1, 0, 1)]
    )
    before, at, after = three.clamp_(min=1e-30).log_() if logarithmic else three
    return places + (0.5 * (after - before) / (2 * at - before - after).clamp(min=TINY)).clamp(-0.5, 0.5)
