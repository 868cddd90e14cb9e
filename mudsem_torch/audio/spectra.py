"""Frames, their spectra, and MFCCs. Each frame's result depends on that frame alone."""

from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor

from mudsem_torch.audio.decode import RATE, Recording
from mudsem_torch.errors import MudsemError

try:
    import torchaudio.functional as ta
except OSError as error:
    raise MudsemError(
        f"torchaudio does not fit this torch ({error}). Install both from one index, as in: "
        "pip install --force-reinstall torch torchaudio --index-url https://download.pytorch.org/whl/cpu"
    ) from None

MEL_BANDS = 40
HIGHEST_HZ = 7500  # what a 16 kHz file still has, so that the sample rate barely matters
RANGE_DB = 60  # below a frame's loudest band; what is quieter is mostly a codec's noise
SILENCE_DB = 70
TINY = 1e-12


def frames(recording: Recording, size: int, hop: int, device: torch.device) -> Iterator[Tensor]:
    """All whole frames, in batches (frames, size) that suit the CPU's cache or fill a GPU."""
    at_once = ((1 << 19) if device.type == "cpu" else (1 << 24)) // size
    for start in range(0, recording.length - size + 1, at_once * hop):
        samples = recording.read(start, start + (at_once - 1) * hop + size)
        yield torch.from_numpy(samples).to(device).unfold(0, size, hop)


def sounding(amplitudes: Tensor) -> Tensor:
    """The numbers of the frames that are not silent beside the loudest."""
    return (amplitudes >= amplitudes.max() * 10 ** (-SILENCE_DB / 20)).nonzero().squeeze(1)


def spectrum(batch: Tensor, window: str = "hann") -> Tensor:
    """(..., size) frames to (..., size / 2 + 1) complex bins."""
    return torch.fft.rfft(batch * _window(window, batch.shape[-1], batch.device))


def power_of(bins: Tensor) -> Tensor:
    return bins.real.square().addcmul_(bins.imag, bins.imag)


def frequencies(bins: Tensor) -> Tensor:
    """The frequency in Hz of each bin along the last axis."""
    return torch.linspace(0, RATE / 2, bins.shape[-1], device=bins.device)


def mel_decibels(power: Tensor) -> Tensor:
    """(frames, bins) to (frames, MEL_BANDS). Given one axis more, torchaudio floors each frame by itself."""
    mel = power @ _mel_filters(power.shape[-1], power.device)
    return ta.amplitude_to_DB(mel[:, None, None], 10, amin=1e-18, db_multiplier=0, top_db=RANGE_DB)[:, 0, 0]


def mfcc(decibels: Tensor, count: int) -> Tensor:
    """(frames, MEL_BANDS) to (frames, count), from the 0th."""
    return decibels @ _cosines(count, decibels.device)


def deltas(series: Tensor) -> Tensor:
    """(frames, d) the slope over five frames."""
    return ta.compute_deltas(series.T).T


def autocorrelation(series: Tensor, lags: int) -> Tensor:
    """(..., lags + 1): the mean product at each lag from 0, over that at lag 0."""
    length = series.shape[-1]
    size = 1 << (length + lags).bit_length()
    sums = torch.fft.irfft(power_of(torch.fft.rfft(series, size)), size)[..., : lags + 1]
    means = sums / (length - torch.arange(lags + 1, device=series.device)).clamp(min=length / 4)
    return means / means[..., :1].clamp(min=1e-30)


def smooth(series: Tensor, width: int) -> Tensor:
    """(..., time) the moving mean over an odd `width`."""
    flat = series.reshape(-1, 1, series.shape[-1])
    return torch.nn.functional.avg_pool1d(flat, width, 1, width // 2, count_include_pad=False).view(
        series.shape
    )


@cache
def _window(name: str, size: int, device: torch.device) -> Tensor:
    return {"hann": torch.hann_window, "hamming": torch.hamming_window}[name](size, device=device)


@cache
def _mel_filters(bins: int, device: torch.device) -> Tensor:
    return ta.melscale_fbanks(bins, 0, HIGHEST_HZ, MEL_BANDS, RATE, "slaney", "slaney").to(device)


@cache
def _cosines(count: int, device: torch.device) -> Tensor:
    return ta.create_dct(count, MEL_BANDS, "ortho").to(device)
