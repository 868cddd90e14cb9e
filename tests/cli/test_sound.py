import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mudsem_torch as ms
from tests.signals import noise, two_kinds, write

TAGS = "track,tag\nrumble0,deep\nrumble1,deep\nhiss0,bright\nhiss1,bright\nbroken,deep\n"


@pytest.fixture
def music(mudsem):
    Path("tags.csv").write_text(TAGS)
    two_kinds(Path("Björk (2019)"), 3).joinpath("broken.mp3").touch()
    write(Path("new.mp3"), noise(3, (100, 200), seed=5))
    return "Björk (2019)"


def test_a_bad_file_is_listed_and_its_track_keeps_its_tags(mudsem, music):
    code, _, err = mudsem("train", "k=4", "data.tags=tags.csv", f"data.audio={music}", "out=run")
    assert (code, "1 empty" in err) == (0, True)
    (fault,) = csv.DictReader(Path("run/audio_faults.csv").read_text().splitlines())
    assert (fault["track"], fault["status"]) == ("broken", "empty")
    assert "broken" in mudsem("search", "run", "deep", "--top=3").out

    hit = json.loads(mudsem("similar", "run", "--audio", "new.mp3", "--format=json").out)[0]
    assert (next(iter(hit)), hit["track"][:4] in ("rumb", "brok")) == ("rank", True)
    assert "new,1,deep" in mudsem("annotate", "run", "--audio", "new.mp3", "--format=csv").out
    code, _, err = mudsem("similar", "run", "--audio", f"{music}/broken.mp3")
    assert (code, "its audio is empty" in err) == (1, True)


def test_extracted_descriptors_train_a_model_that_takes_audio(mudsem, music):
    assert mudsem("extract", music, "--preset=66", "--out=features.parquet").code == 0
    table = pq.read_table("features.parquet")
    assert (table.shape, table.column_names[:2]) == ((7, 68), ["track", "status"])
    assert table.to_pylist()[0]["rms_mean"] is None
    assert mudsem("train", "k=4", "data.tags=tags.csv", "data.features=features.parquet", "out=run").code == 0
    assert "new,1,deep" in mudsem("annotate", "run", "--audio", "new.mp3", "--format=csv").out
    new, indexed = (
        [
            row
            for row in json.loads(mudsem("annotate", "run", how, "--format=json").out)
            if row["track"] == "hiss2"
        ]
        for how in ("--features=features.parquet", "--track=hiss2")
    )
    assert [row["score"] for row in new] == pytest.approx([row["score"] for row in indexed], rel=1e-4)
    assert len(new) == 2


def test_the_plot_of_a_tracks_regions(mudsem, music):
    code, out, _ = mudsem("regions", "new.mp3", "--out=plot.svg")
    assert (code, out.split()[:3]) == (0, ["start", "stop", "0.0"])
    assert "KL divergence" in Path("plot.svg").read_text()


def test_scale_changes_the_results_of_a_sweep(mudsem):
    assert mudsem("train", "-m", "model=aspect", "k=20", "scale=0,1,2", "out=sweep").code == 0
    name = "validation/search/untagged_r_precision"
    scores = [json.loads(Path(f"sweep/scale-{scale}/metrics.json").read_text())[name] for scale in range(3)]
    assert scores[1] > 2 * scores[0]
    assert scores[1] != scores[2]


@pytest.mark.parametrize("scale", ["with sound", "tags only"])
def test_a_map_shows_itself_and_resumes(mudsem, device, scale):
    Path("tags.csv").write_text(TAGS)
    data = ["data.tags=tags.csv"] * (scale == "tags only")
    assert (
        mudsem("train", "model=som", "k=30", *data, f"trainer.accelerator={device.type}", "out=run").code == 0
    )
    assert set(EventAccumulator("run/tensorboard").Reload().Tags()["images"]) == {"u_matrix", "hit_map"}
    assert 0 <= json.loads(Path("run/metrics.json").read_text())["train/map/topographic_error"] < 0.5
    units = ms.load("run").model.map.units.clone()
    assert mudsem("train", "resume=run").code == 0
    assert torch.equal(ms.load("run").model.map.units, units)
    assert "These models can: vector_space" in mudsem("search", "run", "deep").err
