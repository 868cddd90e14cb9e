"""The rhythm of a region: the autocorrelation of its onsets (Levy 2012, section 3.2.2)."""

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import RATE, Recording

FRAME, HOP = 512, 256  # an onset value every 11.6 ms
LAGS = 144
SECONDS = 5
THRESHOLD_WIDTH = 17


def rhythm(recording: Recording, starts: list[float], device: torch.device) -> Tensor:
    """(regions, LAGS) for regions that start at these seconds. Column i is a lag of i + 1 hops.

    Levy's Eq. 3.4 spans just 144 values, which leaves the long lags one product each. Ours spans the region,
    and is divided by lag 0, so that loudness does not count.
    """
    length = min(SECONDS * RATE, recording.length)
    firsts = [min(round(start * RATE), recording.length - length) for start in starts]
    parts = []
    for at in range(0, len(firsts), 16):
        regions = np.stack([recording.read(first, first + length) for first in firsts[at : at + 16]])
        parts.append(spectra.autocorrelation(onsets(torch.from_numpy(regions).to(device)), LAGS)[:, 1:])
    return torch.cat(parts)


def onsets(samples: Tensor) -> Tensor:
    """(clips, time) to (clips, frames): the complex spectral difference, less its moving mean, from zero up.

    Each bin is expected to keep its magnitude and its rate of change of phase (Bello and others 2004).
    """
    bins = spectra.spectrum(samples.unfold(1, FRAME, HOP))[..., : FRAME * spectra.HIGHEST_HZ // RATE]
    phases = bins * spectra.power_of(bins).clamp_(min=1e-30).rsqrt_()
    expected = bins[:, 1:-1] * phases[:, 1:-1] * phases[:, :-2].conj()
    difference = spectra.power_of(bins[:, 2:] - expected).sqrt_().sum(2)
    return (difference - spectra.smooth(difference, THRESHOLD_WIDTH)).clamp_(min=0)
