import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import mudsem_torch as ms
from mudsem_torch.cli.main import app
from mudsem_torch.training.board import aspects_table
from tests.oracles import catalogue_of, contents, two_scenes


@pytest.fixture
def library(mudsem):
    library = ms.train(two_scenes(), k=2, min_tracks=2, device="cpu")
    library.save("run")
    return library


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("arguments", "columns", "length"),
    [
        ("search run cool jazz --top 3", "rank track score artist", 3),
        ("similar run --track j00 --other-artists", "rank track score artist", 10),
        ("similar run --all --top 2", "query rank track score artist", 48),
        ("annotate run --track j01 --top 2", "track rank tag score", 2),
        ("annotate run --all --top 1", "track rank tag score", 24),
        ("aspects run --top 4", "aspect rank term probability", 8),
    ],
)
def test_the_three_formats_agree(mudsem, library, arguments, columns, length):
    table, as_csv, as_json = (
        mudsem(*arguments.split(), "--format", form).out for form in ("table", "csv", "json")
    )
    assert (table.splitlines()[0].split(), len(table.splitlines())) == (columns.split(), length + 1)
    assert rows(as_csv) == [{name: str(cell) for name, cell in row.items()} for row in json.loads(as_json)]
    assert mudsem(*arguments.split(), "--out", "new/out.csv").out == ""
    assert Path("new/out.csv").read_text() == as_csv


def test_the_command_gives_pythons_answer(mudsem, library):
    answer = json.loads(mudsem("search", "run", "piano", "--format", "json").out)
    assert {row["track"]: row["score"] for row in answer} == pytest.approx(
        {hit.track: hit.score for hit in library.search("piano")}
    )


def test_a_batch_answers_what_it_can_and_fails_for_the_rest(mudsem, library):
    Path("queries.txt").write_text("piano\r\n\r\npianno\r\ndeath metal\r\n", "utf-16")
    code, out, err = mudsem("search", "run", "--queries", "queries.txt", "--top", 1, "--format", "csv")
    assert [(row["query"], row["track"][0]) for row in rows(out)] == [("piano", "j"), ("death metal", "m")]
    assert code == 1
    assert "did you mean 'piano'" in err


def test_new_tracks_are_annotated_from_a_table(mudsem, library):
    Path("new.csv").write_text("Lied;tag\n007;growls\n007;guitar\n007;death metal\n008;tuba\n")
    code, out, err = mudsem(
        "annotate", "run", "--tags", "new.csv", "--column", "track=Lied", "--top", 1, "--format", "csv"
    )
    assert (code, [(row["track"], row["tag"]) for row in rows(out)]) == (0, [("007", "metal")])
    assert "no evidence for track '008'" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search run pianno", "did you mean 'piano'"),
        ("search run", "give one of these"),
        ("search nowhere piano", "there is no run folder nowhere"),
        ("search run piano --top 0", "top must be"),
        ("search run piano --out run/model/manifest.json", "would overwrite"),
        ("search run --queries q.txt --out q.txt", "would overwrite"),
        ("similar run --track silent", "no evidence"),
        ("annotate run --track nobody", "there is no track 'nobody'"),
    ],
)
def test_bad_questions_get_one_message(mudsem, library, arguments, message):
    code, out, err = mudsem(*arguments.split())
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert message in err


def test_users_text_stays_text(mudsem):
    nasty = ["=1+1", "@x", "\x1b[31mred", "[bold]", "<img src=x>|*a*"]
    library = ms.train(
        catalogue_of({"-1": "plain", "+2": dict.fromkeys(["plain", *nasty], 1)}), k=1, terms="tags"
    )
    library.save("run")
    table = mudsem("annotate", "run", "--track=-1").out
    assert "\x1b" not in table
    assert "[bold]" in table
    assert not set("<>*[") & set(aspects_table(library))
    mudsem("annotate", "run", "--track=-1", "--out", "out.csv")
    assert not [
        cell for row in rows(Path("out.csv").read_text()) for cell in row.values() if cell[0] in "=+-@"
    ]
    assert contents(ms.read_catalogue(tags="out.csv")) == {"-1": dict.fromkeys(nasty, 1)}


def test_a_query_waits_for_no_trainer_and_no_compiler(mudsem, library):
    command = [sys.executable, "-X", "importtime", "-m", "mudsem_torch", "search", "run", "piano"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "torch" in imported
    assert not imported & {"pytorch_lightning", "hydra", "numba", "sklearn"}


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_every_command_has_help_with_an_example(mudsem, command):
    code, out, _ = mudsem(command, "--help")
    assert (code, f"mudsem {command} " in out.partition("Example")[2]) == (0, True)
    assert not list(Path().iterdir())
