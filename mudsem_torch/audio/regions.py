"""Regions of interest: the stretches that contrast most with what came before (Levy 2012, section 3.1)."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import RATE, Recording
from mudsem_torch.models.gaussians import fit_gaussians, paired_divergence

FRAME = 4096  # samples; also the hop
COEFFICIENTS = 20
WINDOW = round(5 * RATE / FRAME)  # frames
MEDIAN = round(2 * RATE / FRAME)  # frames; odd


class Regions(NamedTuple):
    frames: Tensor  # (n,) the numbers of the frames that are not silent; the rest count among these
    mfccs: Tensor  # (n, COEFFICIENTS)
    boundary: Tensor  # the contrast of the window that starts at each frame from WINDOW on
    smoothed: Tensor
    starts: Tensor  # (regions,)

    @property
    def seconds(self) -> Tensor:
        """(regions,) when each starts."""
        return self.frames[self.starts] * (FRAME / RATE)

    def gaussians(self) -> Tensor:
        """(regions, 2 * COEFFICIENTS) each region's means and variances."""
        return fit_gaussians(self.mfccs.unfold(0, min(WINDOW, len(self.mfccs)), 1)[self.starts].mT)


def find_regions(recording: Recording, device: torch.device) -> Regions:
    """A clip that is too short or too even to have a peak gets one region, in its middle."""
    parts = []
    for batch in spectra.frames(recording, FRAME, FRAME, device):
        power = spectra.power_of(spectra.spectrum(batch, "hamming"))
        parts.append((batch.std(1), spectra.mfcc(spectra.mel_decibels(power), COEFFICIENTS)))
    amplitudes, mfccs = map(torch.cat, zip(*parts, strict=True))
    frames = spectra.sounding(amplitudes)
    mfccs = mfccs[frames]
    boundary = smoothed = boundary_function(mfccs)
    starts = []
    if len(boundary):
        padded = torch.nn.functional.pad(boundary[None], (MEDIAN // 2,) * 2, "replicate")[0]
        smoothed = padded.unfold(0, MEDIAN, 1).sort(1).values[:, MEDIAN // 2]
        starts = [WINDOW + peak for peak in _peaks(boundary.cpu().numpy(), smoothed.cpu().numpy())]
    starts = starts or [max(len(mfccs) - WINDOW, 0) // 2]
    return Regions(frames, mfccs, boundary, smoothed, torch.tensor(starts, device=device))


def boundary_function(mfccs: Tensor) -> Tensor:
    """The divergence (Eq. 3.1) of each window from all that precedes it, once that is a window long."""
    if len(mfccs) < 2 * WINDOW:
        return mfccs.new_empty(0)
    windows = fit_gaussians(mfccs[WINDOW:].unfold(0, WINDOW, 1).mT)
    return paired_divergence(windows, history(mfccs)[WINDOW - 1 : -WINDOW])


def history(mfccs: Tensor) -> Tensor:
    """Row n is the Gaussian of frames 0 to n, under the rising half of a Hamming window.

    The weight 0.54 - 0.46 cos(pi i / n) depends on n, which would cost quadratic time. As a power series in
    i / n, it needs just one running sum for each power.
    """
    centre = mfccs.mean(0).double()
    ones = torch.ones(len(mfccs), 1, dtype=torch.float64, device=mfccs.device)
    moments = torch.cat([ones, mfccs - centre, (mfccs - centre).square()], dim=1)
    squares = torch.arange(len(mfccs), dtype=torch.float64, device=mfccs.device).square()[:, None]
    sums = 0.08 * moments.cumsum(0)
    for power in range(1, 9):
        coefficient = -0.46 * (-(math.pi**2)) ** power / math.factorial(2 * power)
        sums += coefficient * (moments * squares**power).cumsum(0) / squares.clamp(min=1) ** power
    means, mean_squares = (sums[:, 1:] / sums[:, :1]).chunk(2, dim=1)
    return torch.cat([means + centre, mean_squares - means.square()], dim=1).float()


def _peaks(boundary: np.ndarray, smoothed: np.ndarray) -> list[int]:
    """Maxima of `smoothed` above its mean; of two within two windows of each other, the higher.

    The contrast builds up slowly and falls at once, so the median filter moves its peak forward by a second.
    Unlike Levy, we move it back to the highest point of the unsmoothed function nearby.
    """
    around = np.pad(smoothed, 1, constant_values=-np.inf)
    found = np.flatnonzero((smoothed > around[:-2]) & (smoothed >= around[2:]) & (smoothed > smoothed.mean()))
    free, peaks = np.ones(len(smoothed), bool), []
    for peak in found[np.argsort(-smoothed[found], kind="stable")].tolist():
        peak += int(boundary[peak : peak + MEDIAN].argmax())
        if free[peak]:
            free[max(peak - 2 * WINDOW + 1, 0) : peak + 2 * WINDOW] = False
            peaks.append(peak)
    return sorted(peaks)
