"""Mood words against word norms, ratings from sound, and tags from features."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from scipy.stats import spearmanr
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import mudsem_torch as ms
from benchmarks import public
from benchmarks.quality import SEEDS, Table
from benchmarks.quality.sound import WHOLE
from benchmarks.speed.audio import with_librosa
from mudsem_torch.data.measures import Measures
from mudsem_torch.data.split import artist_folds, artist_groups, masked
from mudsem_torch.mood.references import read_reference
from mudsem_torch.muswords.hearing import Needs, features_of, listen

System = Callable[[ms.Catalogue, ms.Catalogue], np.ndarray]  # from training and test tracks to predictions


def words() -> Iterator[Table]:
    """Words that were not anchors, against Warriner's norms, unseen by the fit. A seed sets the split."""
    table, norms = Table("Mood words, Spearman"), read_reference(public.root() / "norms" / "warriner2013.csv")
    catalogues = {
        "Jamendo": public.jamendo(),
        "Last.fm moods": public.lastfm_moods(),
        "Last.fm": public.lastfm(),
    }
    for method, name, seed in product(("pmi", "svd_mds", "mds", "svd"), catalogues, SEEDS):
        act = ms.train(catalogues[name], "act", method=method, split={"seed": seed}).model.act
        scored = [term for term in act.placed if term in norms and term not in act.anchors]
        points = act.positions[[act.terms.index(term) for term in scored]].cpu()
        for axis, label in enumerate(("valence", "arousal")):
            table.add(
                f"`{method}`",
                f"{name}, {label}",
                spearmanr(points[:, axis], [norms[term][axis] for term in scored])[0],
            )
    yield table


def ratings() -> Iterator[Table]:
    def regressor(**options: object) -> System:
        def predict(training: ms.Catalogue, test: ms.Catalogue) -> np.ndarray:
            return np.column_stack(
                ms.train(training, "regressor", split=WHOLE, **options).mood_many(test).columns[1:]
            )

        return predict

    def truth(catalogue: ms.Catalogue) -> np.ndarray:
        return catalogue.measures["ratings"].means()

    ours = {"`regressor`": regressor()} | {
        f"`method={name}`": regressor(method=name) for name in ("ridge", "pls", "svr")
    }
    table = Table("Ratings from sound")
    peers = {
        "ridge": RidgeCV(np.logspace(0, 5, 11), alpha_per_target=True),
        "PLS-2": PLSRegression(2),
        "RBF SVR": MultiOutputRegressor(SVR()),
    }
    systems = ours | {f"scikit-learn {name}": _peer(peer, truth) for name, peer in peers.items()}
    for name, seed in product(systems, SEEDS):
        scores = _folds(
            public.deam(),
            systems[name],
            seed,
            lambda test, found: r2_score(truth(test), found, multioutput="raw_values"),
        )
        table.add(name, "DEAM valence, R²", scores[0])
        table.add(name, "DEAM arousal, R²", scores[1])

    def correlation(test: ms.Catalogue, found: np.ndarray) -> float:
        return np.mean(
            [np.corrcoef(one, other)[0, 1] for one, other in zip(truth(test).T, found.T, strict=True)]
        )

    emotify = public.emotify("ratings")
    emotify = listen(emotify, Needs(features=features_of(emotify, 178)), torch.device("cpu"))
    rows = np.array([with_librosa(path) for path in emotify.tracks["path"].to_pylist()], np.float32)
    theirs = Measures(list(map(str, range(rows.shape[1]))), np.arange(len(rows) + 1), rows)
    on_librosa = replace(emotify, measures={**emotify.measures, "features": theirs})
    for name, seed in product(systems, SEEDS):
        table.add(
            name,
            "Emotify, Pearson",
            _folds(emotify if name in ours else on_librosa, systems[name], seed, correlation),
        )
    yield table


def tagger() -> Iterator[Table]:
    def truth(catalogue: ms.Catalogue) -> np.ndarray:
        return catalogue.counts.toarray()

    def ours(training: ms.Catalogue, test: ms.Catalogue) -> np.ndarray:
        library = ms.train(training, "tagger", terms="tags", split=WHOLE)
        untagged = test.with_tags(test.tags, masked(test.counts, False))
        found = (
            library.annotate_many(untagged, top=len(test.tags))
            .to_pandas()
            .pivot(index="track", columns="tag", values="score")
        )
        return found.reindex(index=test.tracks["track"].to_pylist(), columns=test.tags).fillna(0).to_numpy()

    def area(test: ms.Catalogue, found: np.ndarray) -> float:
        varied = truth(test).std(0) > 0
        return roc_auc_score(truth(test)[:, varied], found[:, varied])

    table = Table("Tags from features")
    peers = {"ridge": RidgeCV(np.logspace(0, 5, 11)), "PLS-8": PLSRegression(8)}
    systems = {"`tagger`": ours} | {
        f"scikit-learn {name}": _peer(peer, truth) for name, peer in peers.items()
    }
    for name, seed in product(systems, SEEDS):
        table.add(name, "CAL500, per-tag AROC", _folds(public.cal500(), systems[name], seed, area))
    yield table


def _peer(estimator: object, truth: Callable[[ms.Catalogue], np.ndarray]) -> System:
    def predict(training: ms.Catalogue, test: ms.Catalogue) -> np.ndarray:
        model = make_pipeline(StandardScaler(), estimator).fit(
            training.measures["features"].means().astype(float), truth(training)
        )
        return model.predict(test.measures["features"].means().astype(float))

    return predict


def _folds(catalogue: ms.Catalogue, system: System, seed: int, score: Callable[..., object]) -> np.ndarray:
    """The mean over five folds, which share no artist where the catalogue names any."""
    folds = artist_folds(artist_groups(catalogue), np.ones(len(catalogue)), 5, np.random.default_rng(seed))
    pairs = (
        [catalogue.select(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold)]
        for fold in range(5)
    )
    return np.mean([score(test, system(training, test)) for training, test in pairs], axis=0)
