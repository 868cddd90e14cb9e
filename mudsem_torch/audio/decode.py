"""The one door for audio: any usual file to mono samples at one rate, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr

RATE = 22_050
SHORTEST_SECONDS, LONGEST_SECONDS = 1, 6 * 3600
LOWEST_RATE, HIGHEST_RATE = 1000, 3_072_000
SILENCE = 4.5 / 32768  # from trough to peak; dither on 16-bit silence stays within it
LOUDEST = 1e5  # a damaged file of floats can hold anything
BLOCK = 1 << 15  # samples to convert at a time
USABLE = ("ok", "truncated")  # the statuses with samples to analyse

# FFmpeg tells formats by their content, and would follow a playlist that is named like a song.
_ONLY_AUDIO = {"protocol_whitelist": "file", "format_whitelist": "mp3,mov,aac,flac,ogg,wav,w64,aiff,matroska"}
_GUESSED = ("mp3", "aac")  # formats whose duration FFmpeg may just guess


@dataclass(frozen=True)
class Recording:
    """Decoded samples, kept in a file so that a long one is read a block at a time."""

    status: str  # ok, truncated, missing, empty, unreadable, too_short, too_long, bad_rate or silent
    spool: Path  # float32
    length: int = 0
    first: int = 0  # where it starts in the spool

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.fromfile(
            self.spool, np.float32, min(stop, self.length) - start, offset=4 * (self.first + start)
        )

    def pieces(self, seconds: int) -> list["Recording"]:
        """Of even length, and at most so long."""
        count = -(-self.length // (seconds * RATE))
        size = self.length // count
        return [replace(self, length=size, first=self.first + piece * size) for piece in range(count)]


def decode(path: Path, spool: Path) -> Recording:
    """Never raises for a bad file: the status names its fault."""
    try:
        if not path.is_file() or not (size := path.stat().st_size):
            return Recording("empty" if path.is_file() else "missing", spool)
        container = av.open(str(path.absolute()), container_options=_ONLY_AUDIO)
    except (av.FFmpegError, OSError):
        return Recording("unreadable", spool)
    with container, spool.open("wb") as out:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            return Recording("unreadable", spool)
        if (
            rate := container.streams.audio[0].codec_context.sample_rate
        ) and not LOWEST_RATE <= rate <= HIGHEST_RATE:
            return Recording("bad_rate", spool)
        if (
            container.format.name not in _GUESSED
            and (container.duration or 0) > LONGEST_SECONDS * av.time_base
        ):
            return Recording("too_long", spool)
        faults: list[object] = []
        length, low, high = 0, np.inf, -np.inf
        for block in _resampled(_mono(_frames(container, faults))):
            if (length := length + len(block)) > LONGEST_SECONDS * RATE:
                return Recording("too_long", spool)
            low, high = block.min(initial=low), block.max(initial=high)
            out.write(block.data)
        cut = _ends_early(container, length / RATE, size)
    if length < SHORTEST_SECONDS * RATE:
        return Recording("unreadable" if faults and not length else "too_short", spool)
    return Recording("silent" if high - low < SILENCE else "truncated" if cut else "ok", spool, length)


def _frames(container: Any, faults: list[object]) -> Iterator[av.AudioFrame]:
    """All that can be decoded. A bad packet costs just its own samples."""
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                yield from packet.decode()
            except av.FFmpegError as fault:
                faults.append(fault)
    except (av.FFmpegError, IndexError) as fault:  # IndexError: a stream that begins in mid-file
        faults.append(fault)


def _mono(frames: Iterator[av.AudioFrame]) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of the mean of the channels, each with its rate. (FFmpeg's own mono is 3 dB too loud.)"""
    queue, form, waiting = av.AudioFifo(), None, 0
    for frame in frames:
        this = frame.sample_rate, frame.format.name, frame.layout.nb_channels
        if waiting and (this != form or waiting >= BLOCK):
            yield _mix(queue.read())
            waiting = 0
        if this != form:
            queue, form = av.AudioFifo(), this
        frame.pts = None
        queue.write(frame)
        waiting += frame.samples
    if waiting:
        yield _mix(queue.read())


def _mix(frame: Any) -> tuple[int, np.ndarray]:
    channels, kind = frame.layout.nb_channels, np.dtype(av.audio.frame.format_dtypes[frame.format.name])
    if frame.format.is_planar and channels > 7:  # av cannot count so many planes
        frame = av.AudioResampler(frame.format.packed).resample(frame)[0]
    if frame.format.is_planar:
        first, *others = (np.frombuffer(plane, kind, frame.samples) for plane in frame.planes)
    else:
        first, *others = (
            np.frombuffer(frame.planes[0], kind, frame.samples * channels).reshape(-1, channels).T
        )
    mono = first.astype(np.float32)
    for channel in others:
        mono += channel
    mono *= 1 / channels / (1 if kind.kind == "f" else 2 ** (8 * kind.itemsize - 1))
    if not -LOUDEST < mono.min() <= mono.max() < LOUDEST:
        mono = np.nan_to_num(mono).clip(-LOUDEST, LOUDEST)
    return frame.sample_rate, mono - 1 if kind.kind == "u" else mono


def _resampled(blocks: Iterator[tuple[int, np.ndarray]]) -> Iterator[np.ndarray]:
    stream, current, nothing = None, 0, np.empty(0, np.float32)
    for rate, block in blocks:
        if rate != current:
            if stream:
                yield stream.resample_chunk(nothing, last=True)
            stream, current = soxr.ResampleStream(rate, RATE, 1), rate
        assert stream
        step = max(BLOCK * rate // RATE, 1)  # a low rate must not swell a block
        for start in range(0, len(block), step):
            yield stream.resample_chunk(block[start : start + step])
    if stream:
        yield stream.resample_chunk(nothing, last=True)


def _ends_early(container: Any, seconds: float, size: int) -> bool:
    """Whether the file holds less than it says. An Ogg file says nothing that could tell."""
    declared, kind = (container.duration or 0) / av.time_base, container.format.name
    bit_rate = container.streams.audio[0].codec_context.bit_rate or 0
    if kind in _GUESSED and declared * bit_rate / 8 < 1.02 * size:
        return False  # with no header, FFmpeg's duration is just a guess from the size
    if kind == "wav":  # FFmpeg quietly mends the duration
        with Path(container.name).open("rb") as file:
            return 1.02 * size < int.from_bytes(file.read(8)[4:], "little") < 0x7FFF_0000
    return seconds < 0.98 * declared - 0.2
