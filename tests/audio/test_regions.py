import librosa
import numpy as np
import pytest
import torch

from mudsem_torch.audio import spectra
from mudsem_torch.audio.decode import RATE
from mudsem_torch.audio.regions import WINDOW, boundary_function, find_regions
from mudsem_torch.audio.rhythm import HOP, rhythm
from mudsem_torch.models.gaussians import VARIANCE_FLOOR, divergences
from tests.signals import clicks, noise, recording, tones


def divergence(one, other):
    """Levy's Eq. 3.1 with matrices, for two pairs of means and variances."""
    (a, first), (b, second) = (
        (means, np.diag(variances + VARIANCE_FLOOR)) for means, variances in (one, other)
    )
    inverses = np.linalg.inv(first), np.linalg.inv(second)
    return (
        np.trace(inverses[1] @ first + inverses[0] @ second) + (a - b) @ sum(inverses) @ (a - b)
    ) / 2 - len(a)


def test_mfccs_agree_with_librosa(tmp_path, device):
    samples = noise(6) + tones([220, 1300], 6) / 5
    mel = librosa.feature.melspectrogram(
        y=samples, n_fft=4096, hop_length=4096, window="hamming", center=False, n_mels=40, fmax=7500
    )
    expected = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=20).T
    np.testing.assert_allclose(
        find_regions(recording(tmp_path, samples), device).mfccs.cpu(), expected, atol=0.01
    )


def test_a_loud_frame_does_not_change_a_quiet_one_in_its_batch(device):
    frames = torch.tensor(np.stack([tones(440)[:4096] * 1e-4, noise()[:4096] * 9]), device=device).float()
    alone, together = (
        spectra.mel_decibels(spectra.power_of(spectra.spectrum(part))) for part in (frames[:1], frames)
    )
    torch.testing.assert_close(alone[0], together[0], atol=1e-3, rtol=0)


def test_divergences_follow_the_equation(device):
    rows = np.random.default_rng(0).uniform(0, 9, (3, 8)) - [300, 0, 0, 0, 0, 0, 0, 0]
    expected = [[divergence(np.split(one, 2), np.split(other, 2)) for other in rows] for one in rows]
    np.testing.assert_allclose(
        divergences(*[torch.tensor(rows, device=device)] * 2).cpu(), expected, atol=1e-4
    )


def test_the_linear_boundary_function_equals_the_quadratic_one(device):
    frames = np.random.default_rng(0).normal(size=(400, 5)).cumsum(0) - 200
    expected = []
    for start in range(WINDOW, len(frames) - WINDOW + 1):
        weights, window = np.hamming(2 * start - 1)[:start], frames[start : start + WINDOW]
        mean = np.average(frames[:start], 0, weights)
        past = mean, np.average((frames[:start] - mean) ** 2, 0, weights)
        expected.append(divergence((window.mean(0), window.var(0)), past))
    np.testing.assert_allclose(
        boundary_function(torch.tensor(frames, device=device).float()).cpu(), expected, rtol=1e-3
    )


@pytest.mark.parametrize("silence", [0, 16 * 4096 / RATE])
def test_regions_start_where_the_sections_do(tmp_path, device, silence):
    sections = noise(20, (100, 400)), noise(17, (2000, 6000)), noise(20, (700, 900)) + tones(3000, 20) / 4
    samples = np.concatenate([np.zeros(round(silence * RATE)), *sections])
    found = find_regions(recording(tmp_path, samples), device).seconds
    assert found.tolist() == pytest.approx([20 + silence, 37 + silence], abs=0.6)


@pytest.mark.parametrize("seconds", [1, 7, 10.1])
def test_a_short_or_even_clip_is_one_region(tmp_path, device, seconds):
    gaussians = find_regions(recording(tmp_path, tones(440, seconds)), device).gaussians()
    assert gaussians.shape == (1, 40)
    assert gaussians.isfinite().all()


@pytest.mark.parametrize("tempo", [72, 100, 120, 150])
def test_the_rhythm_peaks_at_the_beat_at_any_loudness(tmp_path, device, tempo):
    loud, quiet = (rhythm(recording(tmp_path, gain * clicks(tempo)), [2.0], device)[0] for gain in (1, 0.001))
    beat = 60 / tempo * RATE / HOP
    assert 11 + int(loud[10 : round(1.5 * beat)].argmax()) == pytest.approx(beat, abs=1)
    assert loud[round(beat / 2)] < 0.1 * loud[round(beat) - 1]
    torch.testing.assert_close(loud, quiet, atol=1e-3, rtol=0)
