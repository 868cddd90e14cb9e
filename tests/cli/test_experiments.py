from pathlib import Path

import pytest
import yaml

from tests.signals import two_kinds

QUICKER = {"saari_1": ["then.selection.splits=2"], "saari_6": ["then.mood.folds=2", "model.genres=2"]}
QUICKER |= {f"saari_{study}": ["then.mood.repeats=1", "then.mood.folds=2"] for study in range(2, 6)}
QUICKER |= {f"levy_{chapter}": ["k=20"] for chapter in range(2, 7)}


@pytest.mark.parametrize("name", sorted(QUICKER))
def test_each_experiment_runs_on_the_demo_and_writes_its_results(mudsem, name):
    code, out, err = mudsem("train", f"experiment={name}", *QUICKER[name], "out=run")
    assert (code, "generated data" in out) == (0, True), err
    protocols = yaml.safe_load(Path("run/config.yaml").read_text())["then"]
    assert (
        {path.name.split("-")[0] for path in Path("run/evaluation").glob("*-scores.csv")}
        == set(protocols)
        != set()
    )
    assert len(list(Path("run/evaluation").glob("*.png"))) == {"saari_1": 6, "saari_2": 3, "levy_6": 3}.get(
        name, 0
    )


def test_with_audio_levys_experiments_take_distance_muswords(mudsem):
    Path("tracks.csv").write_text(
        "track,genre\n" + "".join(f"{kind}{n},{kind}\n" for kind in ("rumble", "hiss") for n in range(6))
    )
    code, out, err = mudsem(
        "train", "experiment=levy_3", f"data.audio={two_kinds(Path('music'))}", "data.tracks=tracks.csv"
    )
    assert (code, "distance muswords" in err, "one_gaussian" in out) == (0, True, True)
