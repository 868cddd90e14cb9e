"""What a release saved opens in this one, with the answers that it gave then."""

import json
import shutil
from pathlib import Path

import pytest

import mudsem_torch as ms
from mudsem_torch.library.registry import MODELS
from mudsem_torch.library.storage import FORMAT
from tests.released.make import answers


def near(value):
    return pytest.approx(value, rel=1e-3, abs=1e-5) if isinstance(value, float) else value


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("name", [*MODELS, "distance", "vq_rhythm"])
def test_a_released_model_opens_answers_and_can_be_edited(tmp_path, version, name):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{version}.zip"), tmp_path)
    then = json.loads((tmp_path / name / "answers.json").read_text())
    library = ms.load(tmp_path / name)
    now = answers(library, top=100)
    for row in then:  # rounding may swap near ties, so an answer keeps its score, and so does its rank
        for kept in (row.keys() - {"rank"}, row.keys() & {"query", "aspect", "rank", "score", "probability"}):
            wanted = {key: near(row[key]) for key in kept}
            assert wanted in ({key: other.get(key) for key in kept} for other in now)
    with ms.editing(tmp_path / name) as edited:
        edited.remove([then[-1]["track"]])
    assert len(ms.load(tmp_path / name)) == len(library) - 1
