"""A library's vectors as tables, for use elsewhere."""

from collections.abc import Sequence

import pyarrow as pa
from torch import Tensor
from torch.nn.functional import pad

from mudsem_torch.blend.model import Blend
from mudsem_torch.counts import Counts
from mudsem_torch.errors import MudsemError
from mudsem_torch.library.index import Index
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import FactorModel
from mudsem_torch.mood.from_tags import TagMood
from mudsem_torch.mood.tagger import AutoTagger


def track_vectors(weights: Weights, index: Index) -> pa.Table:
    """One row a track, which is empty with no evidence. Sparse vectors get one row a value."""
    model, vectors, ids = weights.model, index.vectors, index.catalogue.tracks["track"]
    if isinstance(vectors, Counts):
        labels = weights.vocabulary.labels if "search" in model.answers else []
        names = pa.array([*labels, *(f"#{at}" for at in range(vectors.width - len(labels)))])
        rows, columns, values = (
            part.cpu().numpy() for part in (vectors.row_ids(), vectors.columns, vectors.values)
        )
        return pa.table({"track": ids.take(rows), "dimension": names.take(columns), "value": values})
    if "mood" in model.answers:
        raise MudsemError(f"model {weights.name} has moods in place of track vectors")
    tags = (
        [weights.vocabulary.labels[term] for term in model.own_terms.tolist()]
        if isinstance(model, AutoTagger)
        else None
    )
    return _table(
        "track", ids, model.embed(vectors) if isinstance(model, Blend) else vectors, index.evidence, tags
    )


def term_vectors(weights: Weights, index: Index) -> pa.Table:
    """In the space of the tracks, so that a dot product is the term's score; or on the circumplex."""
    model = weights.model
    if isinstance(model, TagMood):
        positions = model.act.positions[model.act.idf > 0]
        names = ["valence", "arousal", *(f"v{at}" for at in range(2, positions.shape[1]))]
        return _table("term", model.act.placed, positions, None, names)
    if not isinstance(model, Blend | FactorModel) or not len(weights.vocabulary):
        raise MudsemError(f"this {weights.name} run has no term vectors")
    vectors = model.word_components()
    if isinstance(model, Blend):  # with zeros for the sound's own directions
        vectors = model.space.to_words
        vectors = pad(vectors, (0, model.embed(index.vectors).shape[1] - vectors.shape[1]))
    return _table("term", weights.vocabulary.labels, vectors, None, None)


def _table(
    key: str, ids: Sequence[str], vectors: Tensor, known: Tensor | None, names: list[str] | None
) -> pa.Table:
    mask = None if known is None else (~known).cpu().numpy()
    columns = [pa.array(column, mask=mask) for column in vectors.T.contiguous().cpu().numpy()]
    return pa.table([ids, *columns], names=[key, *(names or (f"v{at}" for at in range(len(columns))))])
