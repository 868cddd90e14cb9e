"""Saari's baselines for ACT and SLP."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts, as_counts, from_dense
from mudsem_torch.models.aspect import AspectModel
from mudsem_torch.models.lsa import LSA
from mudsem_torch.models.nmf import NMF
from mudsem_torch.models.pls import PLS
from mudsem_torch.models.svm import StackedSVM
from mudsem_torch.mood.act import ACT, AXES
from mudsem_torch.mood.from_tags import Reading

COMMON = 0.1  # the share of tracks that a term must be on to stand for an axis


def baselines(
    act: ACT, training: Reading, asked: list[Reading], scales: Sequence[str]
) -> Iterator[tuple[str, list[Tensor]]]:
    """Each baseline's name, and its (tracks, scales) predictions for each reading; NaN with no evidence."""
    to_scales, rank = _stand_ins(act, training.moods, scales), min(act.k, training.moods.width)

    def weigh(counts: Counts) -> Counts:
        return counts.with_values(counts.values * act.idf[counts.columns])

    def from_tags(weights: list[Tensor]) -> list[Tensor]:
        pairs = zip(weights, asked, strict=True)
        return [
            (part @ to_scales).where(reading.moods.lengths()[:, None] > 0, torch.nan)
            for part, reading in pairs
        ]

    def from_sound(values: list[Tensor]) -> list[Tensor]:
        return [
            part.where(reading.heard[:, None], torch.nan) for part, reading in zip(values, asked, strict=True)
        ]

    yield "raw_weights", from_tags([weigh(reading.moods).to_dense() for reading in asked])
    for name, model in (
        ("svd", LSA(rank, normalise=False)),
        ("nmf", NMF(rank)),
        ("plsa", AspectModel.plain(rank)),
    ):
        prepare = weigh if name == "plsa" else as_counts  # the others weigh for themselves
        components = model.fit(prepare(training.moods[training.moods.filled_rows()])).word_components()
        yield name, from_tags([model.transform(prepare(reading.moods)) @ components.T for reading in asked])
    if not training.heard.any():
        return

    rows = (training.heard & (training.moods.lengths() > 0)).nonzero().squeeze(1)
    sound, targets = training.sound[rows], training.moods[rows].to_dense()
    pls, machines = (
        PLS(repeats=5, max_components=15).fit(sound, targets),
        StackedSVM().to(act.device).fit(sound, targets.sign()),
    )
    for direct, projected, weights in (
        ("bl1", "bl2", [pls.predict(reading.sound) for reading in asked]),
        ("svm_orig", "svm_act", [normalize(machines.predict(reading.sound), p=1) for reading in asked]),
    ):
        yield direct, from_sound([part @ to_scales for part in weights])
        yield (
            projected,
            from_sound([act.predict(from_dense(part.clamp(min=1e-9)), scales) for part in weights]),
        )


def _stand_ins(act: ACT, counts: Counts, scales: Sequence[str]) -> Tensor:
    """(terms, scales) picks each scale's term. For an axis, the common term that lies best along it."""
    uses = counts.rows_per_column()
    common = uses >= min(COMMON * len(counts.filled_rows()), float(uses.topk(min(4, len(uses))).values[-1]))
    along = normalize(act.positions) @ act.directions(scales) * common[:, None]
    picks = torch.zeros_like(along)
    for column, name in enumerate(scales):
        term = int(along[:, column].abs().argmax()) if name in AXES else act.terms.index(name)
        picks[term, column] = along[term, column].sign() if name in AXES else 1
    return picks
