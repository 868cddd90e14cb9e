"""What a run shows in TensorBoard."""

import shutil
import string
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning.loggers import TensorBoardLogger
from torch import Tensor
from torch.utils.tensorboard import summary

from mudsem_torch.library import Library

EMBEDDED_TRACKS = 2000  # more make the projector crawl
TOP_TERMS = 10

# Every run lists the same columns, since TensorBoard takes a sweep's columns from just one of its runs.
HPARAMS_METRICS = (
    "validation/search/r_precision",
    "validation/search/untagged_r_precision",
    "validation/retrieval/genre_map",
    "validation/retrieval/artist_map",
    "validation/annotation/ndcg_at_10",
    "validation/perplexity/perplexity",
    "validation/mood/spearman",
    "fit_seconds",
)

_AS_TEXT = {ord(mark): f"&#{ord(mark)};" for mark in string.punctuation}


class Board(TensorBoardLogger):
    """One event file for the passes and for the finished run, so it stays open until `show_run`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, name="tensorboard", version="", default_hp_metric=False, flush_secs=5)

    def save(self) -> None:
        """The run has its own config.yaml."""

    def finalize(self, status: str) -> None:
        self.experiment.flush()

    def show_run(self, library: Library, hparams: dict[str, Any], metrics: dict[str, float]) -> None:
        writer = self.experiment
        for part in summary.hparams(hparams, dict.fromkeys(HPARAMS_METRICS, 0)):
            writer.file_writer.add_summary(part)
        self.log_metrics({name: metrics[name] for name in HPARAMS_METRICS if name in metrics}, step=0)
        if "aspects" in library.weights.answers:
            writer.add_text("aspects", aspects_table(library), 0)
        if isinstance(library.index.vectors, Tensor) and "mood" not in library.weights.answers:
            _show_tracks(writer, library)
        writer.close()


def aspects_table(library: Library) -> str:
    """Markdown, in which the users' tags stay text."""
    rows = [
        f"| {aspect} | {', '.join(term.translate(_AS_TEXT) for term in terms)} |"
        for aspect, terms in library.top_terms(TOP_TERMS).items()
    ]
    heading = "top terms (generated data)" if library.index.catalogue.generated else "top terms"
    return "\n".join([f"| aspect | {heading} |", "|---|---|", *rows])


def _show_tracks(writer: Any, library: Library) -> None:
    catalogue = library.index.catalogue
    known = np.flatnonzero(library.index.evidence.cpu().numpy())
    rows = np.sort(np.random.default_rng(0).permutation(known)[:EMBEDDED_TRACKS])
    details = catalogue.tracks.take(rows).select(["track", "artist", "title", "genre"]).to_pydict()
    if catalogue.tags:
        tops = zip(catalogue.counts[rows].argmax(axis=1), catalogue.tagged()[rows], strict=True)
        details["top tag"] = [catalogue.tags[tag] if tagged else None for tag, tagged in tops]
    metadata = [
        [" ".join((cell or "?").split()) for cell in row] for row in zip(*details.values(), strict=True)
    ]
    vectors = library.model.embed(library.index.vectors[rows])
    assert isinstance(vectors, Tensor)
    rounded = vectors.double().round(decimals=4)
    shutil.rmtree(Path(writer.log_dir, "00000", "tracks"), ignore_errors=True)  # from before a resume
    writer.add_embedding(rounded, metadata, metadata_header=list(details), tag="tracks")
