"""Some of the theses' findings, on the public data."""

from collections.abc import Iterator
from itertools import product

import mudsem_torch as ms
from benchmarks import public
from benchmarks.quality import SEEDS, Table


def findings() -> Iterator[Table]:
    table, library = (
        Table("Soundtracks, 64 clips"),
        ms.train(public.soundtracks(), "regressor", method="ridge"),
    )
    options = {"classes": ["anger+fear", "happy", "sad", "tender"], "per_class": 16, "splits": 10}
    report = ms.evaluate(
        library,
        "selection",
        classifiers=["knn", "bayes", "svm"],
        directions=["backward", "forward"],
        **options,
    )
    for system, metric in product(
        list(report.scores)[:-1], ("accuracy", "features", "inner_accuracy", "accuracy_of_all_features")
    ):
        table.add(f"`{system}`", metric.replace("_", " "), report.scores[system][metric])
    yield table

    table, library = Table("Last.fm, words on 50 tracks"), ms.train(public.lastfm(), "vector_space")
    for seed in SEEDS:
        for system, scores in ms.evaluate(library, "emotion_space", min_tracks=50, seed=seed).scores.items():
            for metric, score in scores.items():
                table.add(f"`{system}`", f"`{metric}`", score)
    yield table

    table, library = (
        Table("Emotify from sound"),
        ms.train(public.emotify("tags", "ratings"), "slp", second_stage=False),
    )
    for seed in SEEDS:
        scores = ms.evaluate(library, "mood", repeats=1, analyses=["baselines"], seed=seed).scores
        for system in ("from_sound", "bl1", "bl2", "svm_orig", "svm_act", "ridge"):
            table.add(f"`{system}`", "mean Spearman", scores[system]["spearman"])
    yield table
