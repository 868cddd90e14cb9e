import tracemalloc

import numpy as np
import pytest
import soxr
import torch

from mudsem_torch.audio.analyses import REGIONS
from mudsem_torch.audio.decode import RATE, decode
from tests.signals import CODECS, noise, tones, write


def read(path):
    found = decode(path, path.with_name("spool"))
    return found.status, found.read(0, found.length) if found.length else None


@pytest.mark.parametrize(
    ("suffix", "rate", "channels", "codec"),
    [
        *((suffix, 48_000, 2, None) for suffix in CODECS),
        (".wav", 8000, 1, "pcm_u8"),
        (".wav", 16_001, 1, "pcm_s24le"),
        (".wav", 192_000, 8, "pcm_f32le"),
        (".flac", 96_000, 6, None),
        (".m4a", 44_100, 8, "alac"),
    ],
)
def test_a_tone_keeps_its_length_pitch_and_level(tmp_path, suffix, rate, channels, codec):
    status, samples = read(
        write(tmp_path / f"a{suffix}", np.tile(tones(440, 3, rate), (channels, 1)), rate, codec)
    )
    assert status == "ok"
    assert len(samples) / RATE == pytest.approx(3, abs=0.05)
    assert np.abs(np.fft.rfft(samples[RATE : 2 * RATE])).argmax() == 440
    assert np.sqrt(np.mean(samples[RATE : 2 * RATE] ** 2)) == pytest.approx(0.5 / 2**0.5, rel=0.05)


def test_channels_are_averaged(tmp_path):
    tone = tones(440, 2)
    np.testing.assert_allclose(read(write(tmp_path / "a.wav", [tone, 0 * tone]))[1], tone / 2, atol=1e-4)


def test_bad_files_get_a_named_status(tmp_path):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "unreadable.mp3").write_text("track,tag\n" * 100)
    write(tmp_path / "too_short.wav", tones(440, 0.01))
    write(tmp_path / "silent.flac", np.random.default_rng(0).integers(-1, 2, 3 * RATE) / 32768 + 0.01)
    for path in [*tmp_path.iterdir(), tmp_path / "missing.mp3"]:
        assert read(path)[0] == path.stem


def test_a_playlist_named_like_a_song_is_not_followed(tmp_path):
    write(tmp_path / "other.wav", tones(440))
    (tmp_path / "list.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    assert read(tmp_path / "list.mp3")[0] == "unreadable"


def test_quiet_music_and_a_wrong_suffix_are_fine(tmp_path):
    path = write(tmp_path / "quiet.wav", tones(440) / 2000)  # -72 dB
    assert read(path.rename(tmp_path / "quiet.mp3"))[0] == "ok"


@pytest.mark.parametrize("suffix", [".wav", ".aiff", ".flac", ".mp3", ".m4a"])
def test_a_file_that_was_cut_off_says_so(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", noise(8))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert read(path)[0] == ("unreadable" if suffix == ".m4a" else "truncated")  # its index comes last


def test_an_mp3_with_no_header_is_read_to_its_end(tmp_path, real_data):
    found = decode(real_data / "awkward" / "vbr_without_header_30s.mp3", tmp_path / "spool")
    assert (found.status, round(found.length / RATE)) == ("ok", 30)


def test_a_long_file_at_an_odd_rate_is_never_held_whole(tmp_path):
    path = write(tmp_path / "long.wav", noise(600, rate=16_001), 16_001)
    tracemalloc.start()
    found = decode(path, tmp_path / "spool")
    REGIONS.run(found, torch.device("cpu"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.length == 600 * RATE
    assert peak < 4 * found.length / 2


def test_the_container_and_the_rate_barely_change_the_timbre(tmp_path):
    def gaussian(name, band, rate):
        samples = soxr.resample(noise(6, band, rate=48_000), 48_000, rate)
        found = decode(write(tmp_path / name, samples, rate), tmp_path / "spool")
        return REGIONS.run(found, torch.device("cpu"))["gaussian"][0, :20]

    reference = gaussian("a.wav", (300, 3000), 48_000)
    another_sound = (gaussian("b.wav", (400, 4000), 48_000) - reference).norm()
    for name, rate in [
        ("a.flac", 16_000),
        ("a.aiff", 96_000),
        ("a.mp3", 44_100),
        ("a.opus", 48_000),
        ("a.m4a", 32_000),
    ]:
        assert (gaussian(name, (300, 3000), rate) - reference).norm() < another_sound / 4
