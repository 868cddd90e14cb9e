import inspect
import json
import shlex
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import mudsem_torch as ms
from mudsem_torch.evaluation import PROTOCOLS
from mudsem_torch.library.registry import MODELS
from mudsem_torch.models.aspect import PLAIN_EM
from mudsem_torch.pipeline import Settings
from tests.conftest import ROOT

TAGS = "track,tag\na,rock\na,loud\nb,rock\nc,jazz\n"


def weights(run):
    return ms.load(run).model.components


def events(run):
    return EventAccumulator(str(Path(run, "tensorboard"))).Reload()


def test_a_run_prints_its_results_and_fills_its_folder(mudsem, demo, device):
    code, out, err = mudsem("train", "model=aspect", "k=30", f"trainer.accelerator={device.type}")
    assert code == 0
    assert f"on {device.type}" in err
    assert {"cpu": "numba back end", "cuda": "triton back end"}[device.type] in err
    assert all(part in out for part in ("Some aspects", "tf-idf", "popularity", "generated data"))
    (run,) = Path("runs").iterdir()
    assert torch.equal(weights(run), ms.train(demo, "aspect", k=30, device=device).model.components.cpu())
    assert not [path for path in Path().rglob("*") if {"=", " "} & set(str(path))]
    assert all(
        isinstance(value, int | float) for value in json.loads((run / "metrics.json").read_text()).values()
    )
    assert yaml.safe_load((run / "config.yaml").read_text())["record"]["hashes"] == demo.hashes()

    board = events(run)
    assert {"train/log_likelihood", "validation/log_likelihood"} <= set(board.Tags()["scalars"])
    assert b"rock" in board.Tensors("aspects/text_summary")[0].tensor_proto.string_val[0]
    (vectors,) = run.glob("tensorboard/*/tracks/tensors.tsv")
    assert len(vectors.read_text().splitlines()[0].split()) == 30

    pasted = next(line for line in out.splitlines() if " search " in line and "runs" in line)
    answer = subprocess.run(shlex.split(pasted), capture_output=True, text=True, check=True)
    assert answer.stdout.split()[:3] == ["rank", "track", "score"]


def test_a_sweep_names_its_jobs_and_fills_hparams(mudsem):
    assert mudsem("train", "model=aspect,lsa", "-m", "k=4,8", "seed=3", "out=a sweep, (1)").code == 0
    for model, k in [("aspect", 4), ("aspect", 8), ("lsa", 4), ("lsa", 8)]:
        board = events(f"a sweep, (1)/k-{k}_model-{model}")
        start = board.PluginTagToContent("hparams")["_hparams_/session_start_info"]
        shown = HParamsPluginData.FromString(start).session_start_info.hparams
        assert (shown["model"].string_value, shown["k"].number_value) == (model, k)
        assert 0.4 < board.Scalars("validation/search/r_precision")[0].value < 1


def test_a_failed_job_costs_no_other(mudsem):
    code, _, err = mudsem("train", "-m", "model=lsa", "k=0,2", "out=sweep")
    assert (code, weights("sweep/k-2").shape[1]) == (1, 2)
    assert "k must be" in err


@pytest.mark.parametrize("model", ["aspect", "nmf"])
def test_a_resumed_run_equals_an_unbroken_one(mudsem, model):
    for out, epochs in (("whole", 4), ("broken", 2)):
        assert (
            mudsem("train", f"model={model}", "k=8", f"trainer.max_epochs={epochs}", f"out={out}").code == 0
        )
    assert not torch.equal(weights("whole"), weights("broken"))
    for more in (["trainer.max_epochs=4"], []):
        assert mudsem("train", "resume=broken", *more).code == 0
        assert torch.equal(weights("whole"), weights("broken"))
    steps = events("broken").Scalars("train/loss" if model == "nmf" else "train/log_likelihood")
    assert len({event.step for event in steps}) == len(steps) == 4


def test_resuming_refuses_other_settings_and_other_data(mudsem):
    Path("tags.csv").write_text(TAGS)
    assert mudsem("train", "data.tags=tags.csv", "k=2", "out=run").code == 0
    assert "trainer.* can change" in mudsem("train", "resume=run", "k=3").err
    assert (
        mudsem("evaluate", "run=run", "protocol=search", "protocol.min_words=1").code
        == mudsem("train", "resume=run").code
        == 0
    )
    assert "all/search/r_precision" in Path("run/metrics.json").read_text()
    assert "overwrite an input" in mudsem("aspects", "run", "--out=tags.csv").err
    Path("tags.csv").write_text(TAGS + "c,piano\n")
    assert "began with other tags" in mudsem("train", "resume=run").err


@pytest.mark.parametrize("name", ["Björk (2019), [live].csv", "it's r&b=1.csv", "007"])
def test_paths_need_no_quotes_for_hydra(mudsem, name):
    Path(name).write_text(TAGS)
    Path("more ü.csv").write_text("track,tag\nd,pop\n")
    assert mudsem("train", "model=lsa", f"data.tags={name}", f"out={name} run").code == 0
    assert len(ms.load(f"{name} run")) == 3
    assert mudsem("train", "model=lsa", f'data.tags=["{name}" , more ü.csv ]', "out=both").code == 0
    assert len(ms.load("both")) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("k=0", "k must be a whole number of at least 1, not 0"),
        ("k=abc", "k must be a whole number"),
        ("sed=1", "did you mean 'seed'"),
        ("+sed=1", "did you mean 'seed'"),
        ("model.k=3", "did you mean 'k'"),
        ("model.max_pases=3", "did you mean 'model.max_passes'"),
        ("model=lsa model.beta=1", "the chosen model has no setting 'model.beta'"),
        ("trainer.max_epoch=3", "did you mean 'max_epochs'"),
        ("trainer.accelerator=abacus", "abacus"),
        ("trainer.gradient_clip_val=1", "does not apply"),
        ("trainer.enable_progress_bar=no", "must be true or false"),
        ("trainer=3", "a group of settings"),
        ("then.search.splt=test", "did you mean 'split'"),
        ("scale=-1", "scale must be a number"),
        ("muswords=timbre", "muswords must be one of"),
        ("model=plsa", "model must be one of"),
        ("k=2,3", "--multirun"),
        ("data=table", "give data.tags"),
        ("data=lastfm", "data.root"),
        ("data.tags=missing.csv", "missing.csv"),
        ("data.tags=bad.csv", "bad.csv, line 3: count '-1' is negative"),
        ("data.tags=bad.csv data.columns.tarck=id", "did you mean 'track'"),
        ("resume=nowhere", "no run to resume"),
        ("out=.", "already holds something"),
        ("out=bad.csv", "already holds something"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(mudsem, arguments, message):
    Path("bad.csv").write_text("track,tag,count\na,rock,1\nb,rock,-1\n")
    code, out, err = mudsem("train", *["model=aspect"] * ("model." in arguments), *arguments.split())
    assert (code, out, err.lower().count("error")) == (1, "", 1)
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["bad.csv"]


@pytest.mark.parametrize("protocol", ["search", "retrieval", "annotation", "perplexity", "sparse_tags"])
def test_evaluate_prints_and_keeps_the_scores(mudsem, demo_library, protocol):
    demo_library.save("run")
    code, out, _ = mudsem("evaluate", "run=run", f"protocol={protocol}", "device=cpu")
    assert code == 0
    assert ("popularity" if protocol == "perplexity" else "tfidf") in out
    assert "generated data" in out
    kept = json.loads(Path("run/metrics.json").read_text())
    assert kept == pytest.approx(ms.evaluate(demo_library, protocol).flat() | {"generated_data": 1})


def test_the_configs_defaults_are_pythons():
    def conf(name):
        values = yaml.safe_load((ROOT / "conf" / f"{name}.yaml").read_text())
        return conf(f"model/{values.pop('defaults')[0]}") | values if name.endswith("slp") else values

    for group, functions in (("model", MODELS), ("protocol", PROTOCOLS)):
        for name, function in functions.items():
            parameters = inspect.signature(function).parameters
            left_out = ("k", "seed") if group == "model" else ("library", "peers")
            defaults = json.loads(
                json.dumps({key: value.default for key, value in parameters.items() if key not in left_out})
            )
            assert conf(f"{group}/{name}") == {"name": name} | defaults
    train, settings = conf("train"), asdict(Settings())
    assert {
        key: (train | train["data"])[key] for key in settings if key not in ("model", "options")
    }.items() <= settings.items()
    assert conf("experiment/plain_em")["model"] == PLAIN_EM


def test_every_override_that_takes_a_path_takes_an_awkward_one(mudsem, demo, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / "Björk (2019), [live] {1}").mkdir()
    at = f"~/{folder.name}"
    (folder / "words.txt").write_text("happy\nsad\ncalm\nangry\ndark\nrock\njazz\n")
    (folder / "norms.csv").write_text(
        "word,valence,arousal\nhappy,1,0.2\nsad,-1,-0.3\ncalm,0.5,-1\nangry,-0.5,1\n"
    )
    lists = [f"model.{key}={at}/words.txt" for key in ("moods", "genre_terms")]
    for command in (
        ["train", "model=genre_slp", *lists, f"model.reference={at}/norms.csv", f"out={at}/mood"],
        ["evaluate", f"run={at}/mood", "protocol=mood", f"protocol.corpus={at}/mood"],
        ["train", "model=aspect", "k=3", f"out={at}/first", f"then.emotion_space.words={at}/words.txt"],
        ["train", "-m", "model=aspect", "seed=1,2", f"start_from={at}/first", f"out={at}/sweep"],
        ["train", f"resume={at}/first"],
        [
            "evaluate",
            "-m",
            f"run={at}/first",
            "protocol=search",
            "protocol.split=test,validation",
            "protocol.queries=[r&b,música popular,rock]",
        ],
    ):
        code, _, err = mudsem(*command)
        assert code == 0, err
    assert len(list(folder.glob("**/manifest.json"))) == 4
