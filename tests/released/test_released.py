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
    assert answers(library) == [{name: near(value) for name, value in row.items()} for row in then]
    with ms.editing(tmp_path / name) as edited:
        edited.remove([then[-1]["track"]])
    assert len(ms.load(tmp_path / name)) == len(library) - 1
