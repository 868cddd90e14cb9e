"""Each descriptor, on signals with a known answer."""

import numpy as np
import pytest
import torch

from mudsem_torch.audio.decode import RATE
from mudsem_torch.audio.descriptors import NAMES, PRESETS, describe
from mudsem_torch.audio.descriptors.series import Series, statistics
from tests.signals import clicks, noise, notes, recording, tones


@pytest.fixture
def of(tmp_path, device):
    def measure(samples):
        values = dict(zip(NAMES, describe(recording(tmp_path, samples), device).tolist(), strict=True))
        for ending in ("_mean_of_means", "_mean"):
            values |= {
                name.removesuffix(ending): value for name, value in values.items() if name.endswith(ending)
            }
        return values

    return measure


def test_the_presets_have_saaris_sizes():
    assert {size: len(set(names)) for size, names in PRESETS.items()} == {66: 66, 128: 128, 178: 178}


def test_statistics_by_hand():
    found = statistics(Series(2, {"x": torch.tensor([0.0, 2, 4, 6])}))  # windows: 0 2, 2 4, 4 6
    shares = np.array([1, 2, 3]) / 6
    expected = {"mean": 3, "std": 5**0.5, "mean_of_means": 3, "std_of_means": (8 / 3) ** 0.5, "slope": 8}
    expected |= {"mean_of_stds": 1, "std_of_stds": 0, "entropy": -shares @ np.log(shares) / np.log(4)}
    assert {name: float(value) for name, value in found.items()} == pytest.approx(expected)


def test_a_sine(of):
    low, high = of(tones(440)), of(tones(3000))
    expected = {
        "rms": 0.5 / 2**0.5,
        "zero_crossings": 880,
        "centroid": 440,
        "pitch": 69,
        "chroma_centroid": 69,
    }
    assert {name: low[name] for name in expected} == pytest.approx(expected, rel=0.01)
    for name in ("brightness", "flatness", "roughness", "inharmonicity", "event_density", "harmonic_change"):
        assert low[name] == pytest.approx(0, abs=0.02), name
    assert (high["brightness"], low["irregularity"]) == pytest.approx((1, 1), abs=0.01)
    assert low["spread"] < 60
    assert low["entropy"] < 0.3
    assert low["chroma_entropy"] < 0.2
    assert low["mfcc_1"] > 0 > high["mfcc_1"]


def test_white_noise(of):
    hiss, steady = of(noise()), of(tones(440))
    expected = {"rms": 0.1, "zero_crossings": RATE / 2, "centroid": 3750, "spread": 7500 / 12**0.5}
    expected |= {"brightness": 0.8, "flatness": 0.845, "entropy": 0.975}  # of Rayleigh magnitudes
    assert {name: hiss[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert hiss["skewness"] == pytest.approx(0, abs=0.03)
    assert hiss["event_density"] < 0.3
    assert hiss["chroma_entropy"] > 0.98
    assert of(noise(band=(100, 300)))["skewness"] > 1
    for name in ("flux", "mfcc_delta_3", "mfcc_delta2_3"):
        assert hiss[name] > 10 * steady[name], name


@pytest.mark.parametrize("tempo", [90, 120, 150])
def test_a_click_track(of, tempo):
    found = of(clicks(tempo))
    assert found["tempo"] == pytest.approx(tempo, abs=1.5)
    assert found["event_density"] == pytest.approx(tempo / 60, abs=0.15)
    assert found["fluctuation_peak"] == pytest.approx(tempo / 60, abs=0.1)
    assert found["pulse_clarity"] > 0.85 > 0.4 > of(noise(12))["pulse_clarity"]
    assert found["low_energy"] > 0.7


def test_tremolo(of):
    def wavering(hertz, depth):
        return of(noise(12) * 10 ** (depth * 2 * tones(hertz, 12) / 20))

    slow, fast, deep = wavering(2, 6), wavering(7, 6), wavering(4, 10)
    assert (slow["fluctuation_peak"], fast["fluctuation_peak"]) == pytest.approx((2, 7), abs=0.1)
    assert slow["fluctuation_centroid"] < fast["fluctuation_centroid"]
    assert deep["fluctuation_strength"] == pytest.approx(10, rel=0.1)


def test_attacks(of):
    since = np.arange(12 * RATE) / RATE % 1
    quick, slow = (
        of(tones([500, 1500, 3000], 12) * (np.minimum(since / rise, np.exp((rise - since) / 0.1)) + 1e-3))
        for rise in (0.002, 0.1)
    )
    assert quick["attack_time"] < 0.025
    assert slow["attack_time"] == pytest.approx(0.08, abs=0.015)  # from a tenth to nine tenths
    assert slow["attack_leap"] == pytest.approx(0.5 / 6**0.5, rel=0.1)
    assert quick["attack_slope"] > 3 * slow["attack_slope"]


@pytest.mark.parametrize("tonic", [57, 60, 66])
def test_major_against_minor(of, tonic):
    major, minor = (of(notes(tonic, tonic + third, tonic + 7, tonic + 12)) for third in (4, 3))
    assert major["mode"] > 0.1 > -0.1 > minor["mode"]
    assert (
        min(major["key_clarity"], minor["key_clarity"])
        > 0.8
        > 0.6
        > of(notes(*range(60, 72, 2)))["key_clarity"]
    )


def test_a_beating_pair_is_rough(of):
    gap = 30 * 0.24 / (0.021 * 440 + 19)
    assert of(tones([440, 470]))["roughness"] == pytest.approx(
        (np.exp(-3.5 * gap) - np.exp(-5.75 * gap)) / 2, rel=0.05
    )
    assert of(tones([440, 880]))["roughness"] < 0.001


def test_partials(of):
    harmonic, bell = of(tones([400, 600, 800, 1000])), of(tones([400, 547, 811, 1129, 1370]))
    assert harmonic["pitch"] == pytest.approx(
        69 + 12 * np.log2(200 / 440), abs=0.1
    )  # the missing fundamental
    assert harmonic["inharmonicity"] < 0.02 < 0.1 < bell["inharmonicity"]
    assert harmonic["irregularity"] < 0.3


def test_change_and_repetition(of):
    def tune(tonics):
        return of(np.concatenate([notes(tonic, tonic + 4, tonic + 7, seconds=1) for tonic in tonics]))

    steady, loop, climb = of(notes(60, 64, 67, seconds=16)), tune([60, 66] * 8), tune(range(50, 82, 2))
    for name in ("harmonic_change", "novelty_tonality", "novelty_spectrum"):
        assert loop[name] > 10 * steady[name], name
    assert loop["repetition_register"] > 0.8 > 0.6 > climb["repetition_register"]
    assert loop["repetition_spectrum"] > climb["repetition_spectrum"]
    assert loop["repetition_tonality"] > tune([60, 61, 62, 63, 64, 65, 66, 67])["repetition_tonality"] + 0.3
    assert climb["chroma_centroid_slope"] == pytest.approx(32, rel=0.1)
    assert of(noise(8) * np.linspace(0, 1, 8 * RATE))["rms_slope"] == pytest.approx(0.1, rel=0.02)


def test_changes_of_rhythm(of):
    def beats(tempi):
        return of(np.concatenate([clicks(tempo, 4) for tempo in tempi]))

    steady, loop, drift = beats([120] * 6), beats([120, 90] * 3), beats([80, 95, 110, 130, 150, 170])
    assert loop["novelty_rhythm"] > 10 * steady["novelty_rhythm"]
    assert loop["repetition_rhythm"] > drift["repetition_rhythm"]


@pytest.mark.parametrize(
    "samples", [tones(440, 1), np.r_[np.zeros(2 * RATE), 1.0], np.r_[np.ones(RATE), -np.ones(9)]]
)
def test_degenerate_clips_give_finite_values(of, samples):
    assert np.isfinite(list(of(samples).values())).all()


def test_a_long_recording_is_the_mean_of_its_pieces_that_sound(of, monkeypatch):
    monkeypatch.setattr("mudsem_torch.audio.descriptors.PIECE_SECONDS", 4)
    assert of(np.r_[tones(400), np.zeros(4 * RATE), tones(800)])["centroid"] == pytest.approx(600, rel=0.01)
