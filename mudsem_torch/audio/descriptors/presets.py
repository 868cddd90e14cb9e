"""Saari's three sets of descriptors (studies I, IV and VI), as names of the form `feature_statistic`."""

MFCCS = 13
_PLAIN = ("mean", "std")
_OF_MEANS = ("mean_of_means", "std_of_means")  # through texture windows
_TEXTURE = (*_OF_MEANS, "mean_of_stds", "std_of_stds")


def _each(features: str | list[str], statistics: tuple[str, ...]) -> list[tuple[str, str]]:
    listed = features.split() if isinstance(features, str) else features
    return [(feature, statistic) for feature in listed for statistic in statistics]


def _cepstral(kinds: str, count: int) -> list[str]:
    return [f"{kind}_{number + 1}" for kind in kinds.split() for number in range(count)]


_SHARED = [
    *_each("rms attack_slope tempo pulse_clarity pitch chroma_centroid key_clarity mode", _PLAIN),
    *_each("brightness centroid zero_crossings entropy irregularity", _PLAIN),
    *_each("repetition_spectrum repetition_rhythm repetition_register", _PLAIN),
    *_each("low_energy event_density fluctuation_peak fluctuation_strength", ("mean",)),
]
_SPECTRAL = "attack_time harmonic_change roughness spread skewness flux flatness"
PAIRS = {
    66: [
        *_SHARED,
        *_each(f"{_SPECTRAL} fluctuation_centroid chroma_entropy", ("mean",)),
        *_each("rms chroma_centroid", ("slope",)),
        ("chroma_centroid", "entropy"),
        *_each("inharmonicity repetition_tonality", _PLAIN),
        *_each(_cepstral("mfcc mfcc_delta", 7), ("mean",)),
    ],
    128: [
        *_SHARED,
        *_each(_SPECTRAL, _PLAIN),
        *_each(_cepstral("mfcc mfcc_delta mfcc_delta2", MFCCS), _PLAIN),
    ],
    178: [
        *_each("rms zero_crossings attack_time attack_slope attack_leap", _TEXTURE),
        *_each("event_density pulse_clarity novelty_rhythm tempo", _OF_MEANS),
        *_each("mode harmonic_change key_clarity chroma_centroid novelty_tonality", _OF_MEANS),
        *_each(
            "novelty_spectrum brightness centroid spread flux skewness entropy flatness roughness", _TEXTURE
        ),
        *_each(_cepstral("mfcc", MFCCS), _TEXTURE),
        *_each(_cepstral("mfcc_delta mfcc_delta2", MFCCS), _OF_MEANS),
    ],
}
ALL_PAIRS = list(dict.fromkeys(pair for pairs in PAIRS.values() for pair in pairs))
NAMES = ["_".join(pair) for pair in ALL_PAIRS]
PRESETS = {size: ["_".join(pair) for pair in pairs] for size, pairs in PAIRS.items()}
