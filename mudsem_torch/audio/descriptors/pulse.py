"""Events, their attacks, tempo and fluctuation, from the mel bands and the envelope of the short frames."""

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d, pad

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import RATE
from mudsem_torch.audio.descriptors.series import Series, novelty, refine_peak, repetition, windows
from mudsem_torch.audio.descriptors.timbre import ENVELOPE_HOP, FRAME, HOP, PER_SECOND
from mudsem_torch.audio.spectra import TINY

SLOWEST, USUAL, FASTEST = 40, 120, 240  # beats a minute
LEAST_RISE_DB = 1.0  # over 1.3 times the moving mean, for an event; steady noise stays below
ATTACK_REACH = 32  # steps of the envelope to either side of an event: 186 ms


def pulse_series(mel: Tensor, envelope: Tensor) -> list[Series]:
    mel = mel.clamp(min=mel.max() - 80)
    onsets = mel.diff(dim=0, prepend=mel[:1]).clamp_(min=0).mean(1)
    highest = max_pool1d(onsets[None], 5, 1, 2)[0]
    events = (onsets == highest) & (onsets > 1.3 * spectra.smooth(onsets, 21) + LEAST_RISE_DB)
    density = windows(events.float(), 10 * PER_SECOND, 5 * PER_SECOND).mean(1) * PER_SECOND
    return [
        Series(1 / 5, {"event_density": density}),
        Series(PER_SECOND, _attacks(events, envelope)),
        *_tempo(onsets),
        Series(1, _fluctuation(mel)),
    ]


def _attacks(events: Tensor, envelope: Tensor) -> dict[str, Tensor]:
    """Each frame gets its latest event: the rise of the amplitude from its valley to its peak."""
    centres = (events.nonzero().squeeze(1) * HOP + FRAME // 2) // ENVELOPE_HOP
    if not len(centres):
        return dict.fromkeys(("attack_time", "attack_leap", "attack_slope"), envelope.new_zeros(1))
    amplitude = pad(spectra.smooth(envelope.flatten(), 3).sqrt()[None], (ATTACK_REACH,) * 2, "replicate")[0]
    around = amplitude.unfold(0, 2 * ATTACK_REACH + 1, 1)[centres.clamp(max=envelope.numel() - 1)]
    steps = torch.arange(around.shape[1], device=around.device)
    peak, peak_at = around.masked_fill(steps < ATTACK_REACH - 2, 0).max(1, keepdim=True)
    valley = around.masked_fill(steps > peak_at, torch.inf).amin(1, keepdim=True)
    risen = (around - valley) / (peak - valley).clamp(min=TINY)
    start = torch.where((risen <= 0.1) & (steps <= peak_at), steps, 0).amax(1, keepdim=True)
    stop = torch.where((risen >= 0.9) & (steps > start), steps, len(steps)).amin(1, keepdim=True)
    time, leap = (stop - start)[:, 0] * (ENVELOPE_HOP / RATE), (peak - valley)[:, 0]
    latest = (events.cumsum(0) - 1).clamp(min=0)
    return {"attack_time": time[latest], "attack_leap": leap[latest], "attack_slope": (leap / time)[latest]}


def _tempo(onsets: Tensor) -> list[Series]:
    """The best peak in the autocorrelation of each four seconds, with a preference for usual tempi."""
    stretches = windows(spectra.smooth(onsets, 3), 4 * PER_SECOND, PER_SECOND)
    curves = spectra.autocorrelation(
        stretches - stretches.mean(1, keepdim=True), round(60 * PER_SECOND / SLOWEST)
    )
    tempi = 60 * PER_SECOND / torch.arange(curves.shape[1], device=curves.device).clamp(min=1)
    preference = (tempi / USUAL).log2().square().mul(-0.5).exp() * (tempi <= FASTEST)
    is_peak = curves == max_pool1d(curves, 3, 1, 1)
    best = ((curves * is_peak).clamp(min=1e-6) * preference).argmax(1, keepdim=True)
    features = {
        "tempo": 60 * PER_SECOND / refine_peak(curves, best)[:, 0],
        "pulse_clarity": (curves * (tempi <= FASTEST)).amax(1).clamp(0, 1),
        "novelty_rhythm": novelty(curves, 2),
    }
    return [Series(1, features), Series(1, {"repetition_rhythm": repetition(curves, 1)})]


def _fluctuation(mel: Tensor) -> dict[str, Tensor]:
    """How the bands' loudness wavers at up to 10 Hz, weighted as that is heard (most at 4 Hz)."""
    size, total = 256, mel.new_zeros(())
    stretches = windows(mel, size, size // 2)
    for part in stretches.split(64):
        bins = torch.fft.rfft(
            (part - part.mean(2, keepdim=True)) * torch.hann_window(part.shape[2], device=mel.device), size
        )
        total = total + spectra.power_of(bins[..., 1 : int(10 * size / PER_SECOND) + 1]).sqrt_().mean(1).sum(
            0
        )
    hertz = torch.arange(1, len(total) + 1, device=mel.device) * (PER_SECOND / size)
    heard = total * (4 / stretches.shape[2] / len(stretches)) * 2 / (hertz / 4 + 4 / hertz)
    return {
        "fluctuation_peak": hertz[heard.argmax(0, keepdim=True)],
        "fluctuation_strength": heard.amax(0, keepdim=True),
        "fluctuation_centroid": (hertz * heard).sum(0, keepdim=True) / heard.sum().clamp(min=TINY),
    }
