import csv
import json
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mudsem_torch.plots.circumplex import plot_circumplex
from tests.signals import noise, two_kinds, write


@pytest.mark.parametrize("model", ["act", "slp", "genre_slp", "regressor"])
def test_every_mood_model_runs_offline(mudsem, model, device):
    code, out, _ = mudsem("train", f"model={model}", f"trainer.accelerator={device.type}", "out=run")
    assert (code, "generated data" in out) == (0, True)
    assert json.loads(Path("run/metrics.json").read_text())["validation/mood/spearman"] > 0.7
    answer = mudsem("mood", "run", "--format=csv").out
    rows = list(csv.DictReader(answer.splitlines()))
    assert (len(rows), list(rows[0])) == (6000, ["track", "valence", "arousal", "tension"])
    assert 0 < sum(row["valence"] == "" for row in rows) < 800
    if model != "regressor":
        assert Path("run/circumplex.png").exists()
        assert EventAccumulator("run/tensorboard").Reload().Tags()["images"] == ["circumplex"]
    assert mudsem("train", "resume=run").code == 0
    assert mudsem("mood", "run", "--format=csv").out == answer
    assert "spearman" in mudsem("evaluate", "run=run", "protocol=mood", "protocol.split=test").out


def test_the_mood_of_new_audio(mudsem):
    two_kinds(Path("music"), 8)
    words = {"rumble": ["sad", "sleepy"], "hiss": ["happy", "excited"]}
    Path("tags.csv").write_text(
        "track,tag\n"
        + "".join(f"{kind}{n},{tag}\n" for kind in words for tag in words[kind] for n in range(8))
    )
    assert mudsem("train", "model=slp", "data.tags=tags.csv", "data.audio=music", "out=run").code == 0
    write(Path("new/high.flac"), noise(3, (2600, 5200), seed=1))
    write(Path("new/low.flac"), noise(3, (110, 220), seed=1))
    Path("new/void.mp3").touch()
    high, low, void = json.loads(mudsem("mood", "run", "--audio=new", "--terms=sadness", "--format=json").out)
    assert high["valence"] > 0 > low["valence"]
    assert low["sadness"] > 0 > high["sadness"]
    assert void == {"track": "void", "valence": None, "arousal": None, "tension": None, "sadness": None}


def test_no_two_words_on_the_circumplex_overlap():
    points = np.random.default_rng(0).normal(0, 0.3, (120, 2))
    figure = plot_circumplex([f"$word_{at}$" for at in range(120)], points, np.ones(120), {"$word_3$"}, "")
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].texts]
    assert len(boxes) > 90
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
