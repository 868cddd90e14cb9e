"""Pitch, partials and tonality, from one spectrum of each 186 ms frame."""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import RATE
from mudsem_torch.audio.descriptors.series import Series, entropy, novelty, refine_peak, repetition, windows
from mudsem_torch.audio.spectra import TINY

FRAME, HOP = 4096, 2048
PER_SECOND = RATE / HOP
LOWEST_NOTE, OCTAVES = 36, 6  # MIDI numbers: C2 to B7
LOWEST_PITCH, HIGHEST_PITCH = 55, 1760  # Hz
PARTIALS, PARTIALS_BELOW_HZ = 20, 5000

# How well each pitch class fits C major and C minor (Krumhansl and Kessler 1982).
KEY_PROFILES = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)


def frame_features(batch: Tensor) -> dict[str, Tensor]:
    """(frames, FRAME) to values for each frame, with the amplitude of its "notes"."""
    power = spectra.power_of(spectra.spectrum(batch)[:, : FRAME // 4 + 1])
    pitch = _pitch(power)
    hertz, amplitudes = _partials(power[:, : FRAME * PARTIALS_BELOW_HZ // RATE])
    ratios = hertz / pitch[:, None]
    off_harmonic = 2 * (ratios - ratios.round().clamp(min=1)).abs().clamp(max=0.5)
    return {
        "pitch": 69 + 12 * (pitch / 440).log2(),
        "inharmonicity": (off_harmonic * amplitudes).sum(1) / amplitudes.sum(1).clamp(min=TINY),
        "roughness": _roughness(hertz, amplitudes),
        "irregularity": amplitudes.diff().square().sum(1) / amplitudes.square().sum(1).clamp(min=TINY**2),
        "notes": (power @ _note_filters(power.shape[1], power.device)).sqrt_(),
    }


def harmony_series(frames: dict[str, Tensor]) -> list[Series]:
    """From the `frame_features` of a whole recording. Tonality is judged over 750 ms, overlapping by half."""
    notes = windows(frames["notes"], 8, 4).mean(2)
    chroma = notes.unflatten(1, (OCTAVES, 12)).sum(1)
    keys = _centred(chroma) @ _key_profiles(notes.device).T
    major, minor = keys.unflatten(1, (2, 12)).amax(2).unbind(1)
    tonal_centre = normalize(chroma, p=1) @ _interval_circles(notes.device)
    numbers = torch.arange(notes.shape[1], dtype=notes.dtype, device=notes.device)
    tonality = {
        "chroma_centroid": LOWEST_NOTE + normalize(notes, p=1) @ numbers,
        "chroma_entropy": entropy(chroma),
        "key_clarity": torch.maximum(major, minor),
        "mode": major - minor,
        "harmonic_change": tonal_centre.diff(dim=0, prepend=tonal_centre[:1]).norm(dim=1),
        "novelty_tonality": novelty(chroma, 3),
    }
    repeats = {"repetition_tonality": normalize(chroma), "repetition_register": normalize(notes)}
    return [
        Series(PER_SECOND, {name: values for name, values in frames.items() if values.ndim == 1}),
        Series(PER_SECOND / 4, tonality),
        Series(PER_SECOND / 4, {name: repetition(of, PER_SECOND / 4) for name, of in repeats.items()}),
    ]


def _pitch(power: Tensor) -> Tensor:
    """Hz: the first peak of the autocorrelation that is nearly its highest. `power` ends at RATE / 4."""
    rate = RATE // 2
    curves = torch.fft.irfft(power)[:, : rate // LOWEST_PITCH + 2]
    inner = curves[:, 1:-1]
    peaks = inner * ((inner > curves[:, :-2]) & (inner >= curves[:, 2:]))
    peaks[:, : rate // HIGHEST_PITCH - 1] = 0
    best = (peaks >= 0.9 * peaks.amax(1, keepdim=True)).float().argmax(1, keepdim=True) + 1
    return (rate / refine_peak(curves, best)[:, 0]).clamp(LOWEST_PITCH, HIGHEST_PITCH)


def _partials(power: Tensor) -> tuple[Tensor, Tensor]:
    """The strongest peaks' frequencies and amplitudes, (frames, PARTIALS), from low to high."""
    inner = power[:, 1:-1]
    peaks = inner * ((inner > power[:, :-2]) & (inner >= power[:, 2:]))
    even, odd = peaks[:, 0:-1:2], peaks[:, 1::2]  # no two are side by side, so half as many need ranking
    peaks, best = (even + odd).topk(PARTIALS, sorted=False)
    places, audible = 2 * best + (odd.gather(1, best) > 0), peaks > 1e-4 * peaks.amax(1, keepdim=True)
    order = torch.where(audible, places, power.shape[1]).argsort(dim=1, stable=True)
    hertz = refine_peak(power, places + 1, logarithmic=True) * (RATE / FRAME)
    return hertz.gather(1, order), (peaks * audible).sqrt().gather(1, order) * (4 / FRAME)


def _roughness(hertz: Tensor, amplitudes: Tensor) -> Tensor:
    """Plomp and Levelt's dissonance of all pairs, in Sethares' (1993) form, over the total power."""
    apart = (hertz[:, None] - hertz[..., None]).mul_((0.24 / (0.021 * hertz + 19))[..., None]).clamp_(0, 10)
    dissonance = (-3.5 * apart).exp_().sub_(apart.mul_(-5.75).exp_())  # zero unless the second is the higher
    pairs = (dissonance.mul_(amplitudes[:, None]).sum(2) * amplitudes).sum(1)
    return pairs / amplitudes.square().sum(1).clamp(min=TINY**2)


def _centred(rows: Tensor) -> Tensor:
    return normalize(rows - rows.mean(1, keepdim=True))


@cache
def _note_filters(bins: int, device: torch.device) -> Tensor:
    """(bins, notes) each bin's power goes to its nearest semitone."""
    nearest = 69 + 12 * (torch.arange(bins, device=device).clamp(min=1) * (RATE / FRAME / 440)).log2()
    return (nearest.round()[:, None] == LOWEST_NOTE + torch.arange(12 * OCTAVES, device=device)).float()


@cache
def _key_profiles(device: torch.device) -> Tensor:
    """(24, 12) the major keys, then the minor."""
    profiles = torch.tensor(KEY_PROFILES, device=device)
    return _centred(torch.stack([profile.roll(tonic) for profile in profiles for tonic in range(12)]))


@cache
def _interval_circles(device: torch.device) -> Tensor:
    """(12, 6) the circles of fifths, minor thirds and major thirds (Harte, Sandler and Gasser 2006)."""
    angles = (
        torch.arange(12, device=device)[:, None]
        * torch.tensor([7 / 6, 3 / 2, 2 / 3], device=device)
        * math.pi
    )
    return torch.cat([angles.sin(), angles.cos()], dim=1) * torch.tensor([1, 1, 0.5] * 2, device=device)
