"""Why a track was a hit: its tags that score best by themselves, its sound, and the aspect that it shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from mudsem_torch.blend.model import Blend
from mudsem_torch.data.building import Taggings, build_catalogue
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.library.top import Best
from mudsem_torch.models.base import FactorModel

if TYPE_CHECKING:
    from mudsem_torch.library.library import Library

SHOWN_TAGS, SHOWN_TERMS = 3, 4


def why(
    library: "Library", best: Best, asked: Catalogue, score: Callable[["Library", int], Tensor]
) -> list[str]:
    """A line for each answer. `score` gives a query's (tracks,) scores in any library of the model."""
    hits, lines = library.index.catalogue.select(best.items).compact(), []
    alone = type(library).of(library.weights, as_tracks([[tag] for tag in hits.tags]))
    if library.audio_weight == 1:
        return ["its sound"] * len(hits)
    of_hits, of_asked = (aspects_of(library, catalogue) for catalogue in (hits, asked))
    names = {} if of_hits is None else library.top_terms(SHOWN_TERMS)
    heard = hits.heard() & (bool(library.weights.needs) and library.audio_weight != 0)
    for query in np.unique(best.queries).tolist():
        worth = score(alone, query).cpu().numpy() if hits.tags else np.empty(0)
        for hit in np.flatnonzero(best.queries == query).tolist():
            row = slice(*hits.counts.indptr[hit : hit + 2])
            tags, counts = hits.counts.indices[row], hits.counts.data[row]
            values = worth[tags] * counts**0.25
            chosen = [
                at for at in np.argsort(-values, kind="stable")[:SHOWN_TAGS] if values[at] > values.max() / 20
            ]
            reasons = [f"tags: {', '.join(hits.tags[tags[at]] for at in chosen)}"] * bool(chosen)
            reasons += ["its sound"] * bool(
                heard[hit] and (len(tags) < SHOWN_TAGS or (library.audio_weight or 0) >= 0.5)
            )
            if (
                of_hits is not None
                and of_asked is not None
                and (shared := of_hits[hit] * of_asked[query]).max() > 0
            ):
                aspect = int(shared.argmax())
                reasons.append(f"aspect {aspect}: {', '.join(names.get(aspect, []))}")
            lines.append("; ".join(reasons) or "its sound")
    return lines


def as_tracks(tag_lists: list[list[str]]) -> Catalogue:
    """A track for each list, in the same order."""
    tagged = {f"{at:09}": [(tag, 1.0) for tag in tags] for at, tags in enumerate(tag_lists)}
    return build_catalogue([Taggings.from_lists(tagged)])


def aspects_of(library: "Library", catalogue: Catalogue) -> Tensor | None:
    """(tracks, aspects) for a model that has any."""
    weights = library.weights
    if "aspects" not in weights.answers:
        return None
    if isinstance(weights.model, Blend):
        return weights.model.space.models[-1].transform(weights.vocabulary.encode(catalogue))
    assert isinstance(weights.model, FactorModel)
    return weights.model.transform(weights.encode(catalogue))
