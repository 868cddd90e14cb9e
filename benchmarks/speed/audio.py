"""A folder of mp3s to descriptors, beside librosa on as many processes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import mudsem_torch as ms
from benchmarks import public
from benchmarks.speed import Row, seconds

COPIES = 12  # of each of Emotify's four original one-minute mp3s


def with_librosa(path: Path) -> np.ndarray:
    """The features that both have, from shared spectra with our frame sizes."""
    import librosa
    from librosa import feature

    with threadpool_limits(1):
        samples, rate = librosa.load(path)
        short = np.abs(librosa.stft(samples, n_fft=1024, hop_length=512))
        mel = librosa.power_to_db(feature.melspectrogram(S=short**2, sr=rate, n_mels=40))
        mfcc, onsets = feature.mfcc(S=mel, n_mfcc=14), librosa.onset.onset_strength(S=mel, sr=rate)
        chroma = feature.chroma_stft(y=samples, n_fft=4096, hop_length=2048, tuning=0)
        series = [
            *(mfcc, feature.delta(mfcc, width=5), feature.delta(mfcc, width=5, order=2)),
            *(
                feature.spectral_centroid(S=short),
                feature.spectral_bandwidth(S=short),
                feature.spectral_flatness(S=short),
            ),
            feature.rms(S=short, frame_length=1024),
            feature.zero_crossing_rate(samples, frame_length=1024),
            *(chroma, feature.tonnetz(chroma=chroma), onsets[None]),
            librosa.yin(samples, fmin=55, fmax=1760, frame_length=4096, hop_length=2048)[None],
            feature.tempo(onset_envelope=onsets, ac_size=4, aggregate=None)[None],
        ]
        events = len(librosa.onset.onset_detect(onset_envelope=onsets)) / len(onsets)
    return np.concatenate([[events], *(part.mean(1) for part in series), *(part.std(1) for part in series)])


def descriptors() -> Iterator[Row]:
    """With an empty cache. We also measure what librosa lacks: roughness, attacks, key, novelty."""
    with tempfile.TemporaryDirectory() as folder:
        originals = sorted((public.root() / "emotify" / "originals").glob("*.mp3"))
        files = [
            shutil.copy(path, Path(folder, f"{copy}-{path.name}"))
            for path in originals
            for copy in range(COPIES)
        ]

        def ours(audio: object = folder) -> None:
            with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, MUDSEM_CACHE=cache):
                ms.extract(audio, device="cpu")

        def theirs() -> None:
            with ProcessPoolExecutor(torch.get_num_threads()) as pool:
                list(pool.map(with_librosa, files))

        ours(files[0])
        with_librosa(files[0])
        yield Row(
            f"Descriptors of {len(files)} minutes of mp3",
            seconds(ours, 3),
            "librosa",
            seconds(theirs, 3),
            must=2,
            aim=4,
        )
