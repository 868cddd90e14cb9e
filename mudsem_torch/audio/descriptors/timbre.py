"""Dynamics, spectral shape and MFCCs, from one spectrum of each 46 ms frame."""

import torch
from torch import Tensor

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import RATE
from mudsem_torch.audio.descriptors.presets import MFCCS
from mudsem_torch.audio.descriptors.series import Series, entropy, novelty, repetition
from mudsem_torch.audio.spectra import TINY

FRAME, HOP = 1024, 512
PER_SECOND = RATE / HOP
ENVELOPE_HOP = 128
BRIGHT_HZ, FLAT_HZ = 1500, 5000


def frame_features(batch: Tensor) -> dict[str, Tensor]:
    """(frames, FRAME) to values for each frame, with its "mel" bands and its fine energy "envelope"."""
    power = spectra.power_of(spectra.spectrum(batch))
    kilohertz = spectra.frequencies(power)[: FRAME * spectra.HIGHEST_HZ // RATE] / 1000
    magnitude = power[:, : len(kilohertz)].sqrt()
    powers = torch.stack([kilohertz**order for order in range(4)] + [kilohertz >= BRIGHT_HZ / 1000], dim=1)
    sums = (magnitude @ powers).double()
    centroid, second, third, bright = (sums[:, 1:] / sums[:, :1].clamp(min=TINY)).unbind(1)
    variance = (second - centroid**2).clamp(min=1e-4)
    low = magnitude[:, 1 : FRAME * FLAT_HZ // RATE].clamp(min=TINY)
    squares = torch.linalg.vector_norm(batch.unflatten(1, (-1, ENVELOPE_HOP)), dim=2).square_() / ENVELOPE_HOP
    signs = batch[:, : HOP + 1].signbit()
    return {
        "rms": squares.mean(1).sqrt(),
        "zero_crossings": (signs[:, 1:] ^ signs[:, :-1]).sum(1) * PER_SECOND,
        "centroid": 1000 * centroid.float(),
        "spread": 1000 * variance.sqrt().float(),
        "skewness": ((third - 3 * centroid * second + 2 * centroid**3) / variance**1.5).float(),
        "brightness": bright.float(),
        "flatness": low.log().mean(1).exp() / low.mean(1),
        "entropy": entropy(low),
        "mel": spectra.mel_decibels(power),
        "envelope": squares[:, : HOP // ENVELOPE_HOP],
    }


def timbre_series(frames: dict[str, Tensor]) -> list[Series]:
    """From the `frame_features` of a whole recording. Deltas are absolute, since signed ones average zero."""
    features = {name: values for name, values in frames.items() if values.ndim == 1}
    bands = 10 ** (frames["mel"] / 20)
    features["low_energy"] = (frames["rms"] < frames["rms"].mean()).float()
    features["flux"] = bands.diff(dim=0, prepend=bands[:1]).norm(dim=1)
    features["novelty_spectrum"] = novelty(bands, round(PER_SECOND / 2))
    cepstrum = spectra.mfcc(frames["mel"], MFCCS + 1)[:, 1:]
    slopes = spectra.deltas(cepstrum)
    kinds = {"mfcc": cepstrum, "mfcc_delta": slopes.abs(), "mfcc_delta2": spectra.deltas(slopes).abs()}
    for kind, values in kinds.items():
        features |= {f"{kind}_{number + 1}": column for number, column in enumerate(values.T)}
    return [
        Series(PER_SECOND, features),
        Series(4, {"repetition_spectrum": repetition(frames["mel"], PER_SECOND)}),
    ]
