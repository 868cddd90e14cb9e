"""Muswords on real audio and features."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import torch

import mudsem_torch as ms
from benchmarks import public
from benchmarks.quality import SEEDS, Table
from mudsem_torch.audio.decode import decode
from mudsem_torch.audio.regions import find_regions
from mudsem_torch.evaluation.retrieval import score_neighbours
from mudsem_torch.muswords.codebook import KINDS

WHOLE = {"validation": 0, "test": 0}  # no label is trained on, so nothing need be held out
STRIPPED = {"min_words": 1, "thin": False, "untagged": 0.3, "threshold": 0.5}
MASKS = range(10)


def muswords() -> Iterator[Table]:
    similar = Table("Emotify from audio alone, genre mAP")
    catalogue, columns = public.emotify(), {"genre_map": ""}
    for kind, model, seed in product(KINDS, ("blend", "aspect", "vector_space"), SEEDS):
        scores = ms.evaluate(
            ms.train(catalogue, model, muswords=kind, seed=seed, split=WHOLE), "retrieval", seed=seed
        ).scores
        systems = {f"`{kind}`": scores[model]}
        if kind == KINDS[-1]:
            systems |= {"one Gaussian, diagonal": scores["one_gaussian"], "chance": scores["popularity"]}
            systems["one Gaussian, full"] = full_gaussians(catalogue)
        for system, metric in product(systems, columns):
            similar.add(system, f"`{model}`{columns[metric]}", systems[system][metric])
    yield similar

    search, catalogue = Table("Emotify, r-precision among stripped tracks"), public.emotify("tags")
    for kind, model in product(KINDS, ("blend", "aspect")):
        library = ms.train(catalogue, model, muswords=kind, split=WHOLE)
        for mask in MASKS:
            scores = ms.evaluate(library, "search", seed=mask, **STRIPPED).scores
            systems = {f"`{kind}`": next(iter(scores.values()))} | (
                {"chance": scores["popularity"]} if kind == KINDS[-1] else {}
            )
            for system, found in systems.items():
                search.add(system, f"`{model}`", found["untagged_r_precision_thresholded"])
    yield search


def untagged() -> Iterator[Table]:
    """Tracks that were stripped of their tags."""
    table, tasks = Table("From sound alone"), {"Emotify": public.emotify("tags"), "CAL500": public.cal500()}
    systems = {f"`{model}`": {"model": model} for model in ("blend", "tagger", "aspect")}
    systems["`aspect`, one stage"] = {"model": "aspect", "stages": 1}
    for system, name, mask in product(systems, tasks, MASKS):
        library = ms.train(tasks[name], **systems[system], terms="tags", split=WHOLE)
        found = {("search", "r_precision_thresholded"): ms.evaluate(library, "search", seed=mask, **STRIPPED)}
        if name == "CAL500":
            report = ms.evaluate(library, "annotation", seed=mask)
            found |= {("nDCG@10", "ndcg_at_10"): report, ("ROC-AUC", "roc_auc"): report}
        for (label, metric), report in found.items():
            table.add(system, f"{name}, {label}", next(iter(report.scores.values()))[f"untagged_{metric}"])
            if "stages" in systems[system]:
                table.add("popularity", f"{name}, {label}", report.scores["popularity"][f"untagged_{metric}"])
    yield table


def full_gaussians(catalogue: ms.Catalogue) -> dict[str, float]:
    """The baseline with full covariances, as in Mandel and Ellis (2005)."""
    with tempfile.TemporaryDirectory() as folder:
        frames = [
            find_regions(decode(Path(path), Path(folder, "samples")), torch.device("cpu"))
            .mfccs.double()
            .numpy()
            for path in catalogue.tracks["path"].to_pylist()
        ]
    means, covariances = (
        np.array([part.mean(0) for part in frames]),
        np.array([np.cov(part.T) for part in frames]),
    )
    inverses, apart = np.linalg.inv(covariances), means[:, None] - means
    one_way = np.einsum("aij,bij->ab", inverses, covariances) + np.einsum(
        "abi,aij,abj->ab", apart, inverses, apart, optimize=True
    )
    scores = -(one_way + one_way.T)
    return score_neighbours(
        lambda run: scores[run], catalogue.groups("genre"), catalogue.groups("artist"), len(catalogue)
    )
