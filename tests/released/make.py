"""python -m tests.released.make: keep a tiny saved model of each kind, with its answers, in this format.

Run it once for each new format. An archive that is already there is never written again.
"""

import json
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import mudsem_torch as ms
from mudsem_torch.library.storage import FORMAT
from tests.signals import two_kinds

OF_THE_DEMO = {
    "vector_space": {"scale": 0},
    "lsa": {"k": 3, "scale": 0},
    "nmf": {"k": 3, "scale": 0},
    "aspect": {"k": 3, "codebook_size": 4},
    "blend": {"k": 3, "linked_tags": 10},
    "act": {"k": 4},
    "slp": {"k": 4},
    "genre_slp": {"k": 4, "genres": 2, "min_genre_tracks": 10},
    "regressor": {},
    "tagger": {"max_tags": 5},
    "som": {"k": 6},
}


def answers(library, top=3):
    """Every query that the model can answer, about its first tracks and, folded in afresh, as new ones."""
    ids, new = library.tracks["track"].to_pylist()[:3], library.index.catalogue.select(np.arange(3))
    asks = {
        "search": lambda: [library.search_many(["rock", "sad guitar"], top)],
        "similar": lambda: [library.similar_many(ids, top)],
        "annotate": lambda: [library.annotate_many(tracks, top) for tracks in (ids, new)],
        "mood": lambda: [library.mood_many(tracks) for tracks in (ids, new)],
        "aspects": lambda: [library.aspects(top)],
    }
    tables = [table for query in library.weights.answers for table in asks[query]()]
    return [row for table in [*tables, library.tracks.slice(0, 3)] for row in table.to_pylist()]


def libraries(folder):
    small = ms.read_catalogue("demo").select(np.arange(0, 6000, 75)).without_unused_tags()
    for model, settings in OF_THE_DEMO.items():
        yield model, ms.train(small, model, device="cpu", min_tracks=3, **settings)
    audio = ms.read_catalogue(audio=two_kinds(folder / "audio", seconds=12))
    for kind in ("distance", "vq_rhythm"):
        library = ms.train(audio, "aspect", k=2, muswords=kind, codebook_size=4, device="cpu")
        heard = library.index.catalogue
        nowhere = heard.tracks.set_column(4, "path", [[f"/music/{id}.wav" for id in heard.tracks["track"]]])
        yield kind, ms.Library.of(library.weights, replace(heard, tracks=nowhere))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, library in libraries(Path(folder)):
            library.save(run := Path(folder, "runs", name))
            (run / "answers.json").write_text(json.dumps(answers(library)))
        with zipfile.ZipFile(
            Path(__file__).with_name(f"format_{FORMAT}.zip"), "x", zipfile.ZIP_DEFLATED
        ) as file:
            for path in sorted(Path(folder, "runs").rglob("*.*")):
                file.write(path, path.relative_to(Path(folder, "runs")))
