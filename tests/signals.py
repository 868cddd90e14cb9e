"""Generated audio whose answers are known."""

import av
import numpy as np
from scipy import signal

from mudsem_torch.audio.decode import RATE, Recording

CODECS = {
    ".wav": "pcm_s16le",
    ".aiff": "pcm_s16be",
    ".flac": "flac",
    ".mp3": "libmp3lame",
    ".m4a": "aac",
    ".opus": "libopus",
    ".ogg": "vorbis",
}


def write(path, samples, rate=RATE, codec=None):
    """`samples` is (time,) or (channels, time)."""
    samples = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1(wide)"}[len(samples)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec or CODECS[path.suffix], rate, {"strict": "-2"}, layout=layout)
        stream.codec_context.bit_rate = 64_000 * len(samples)
        for start in range(0, samples.shape[1], 8192):
            frame = av.AudioFrame.from_ndarray(
                samples[:, start : start + 8192].T.reshape(1, -1).copy(), "flt", layout
            )
            frame.sample_rate = rate
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def recording(tmp_path, samples):
    samples.astype(np.float32).tofile(tmp_path / "samples")
    return Recording("ok", tmp_path / "samples", len(samples))


def tones(hertz, seconds=4.0, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return sum(0.5 / np.size(hertz) * np.sin(2 * np.pi * one * time) for one in np.atleast_1d(hertz))


def notes(*midi, seconds=4.0):
    return tones(440 * 2 ** ((np.array(midi) - 69) / 12), seconds)


def noise(seconds=4.0, band=None, seed=0, rate=RATE):
    white = np.random.default_rng(seed).normal(0, 0.1, round(seconds * rate))
    return signal.sosfilt(signal.butter(2, band, "band", fs=rate, output="sos"), white) if band else white


def clicks(tempo, seconds=12.0, attack=0.001, decay=0.03):
    """Bursts of noise that rise in a straight line."""
    since = np.arange(round(seconds * RATE)) / RATE % (60 / tempo)
    envelope = np.minimum(since / attack, np.exp(-(since - attack) / decay))
    return 2 * noise(seconds) * (envelope + 1e-3)


def two_kinds(folder, each=6, seconds=3):
    """Rumbles and hisses, as rumble0.wav and so on."""
    for name, low in (("rumble", 100), ("hiss", 2500)):
        for number in range(each):
            band = low * (1 + number % 6 / 20), 2 * low * (1 + number % 6 / 20)
            write(folder / f"{name}{number}.wav", noise(seconds, band, seed=low + number))
    return folder
