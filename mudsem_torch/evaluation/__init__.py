"""Protocols that score a library beside simple peers. None scores a model on tags that it was fitted on."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

from mudsem_torch.errors import check_choice, check_keys
from mudsem_torch.evaluation.annotation import annotation
from mudsem_torch.evaluation.emotion_space import emotion_space
from mudsem_torch.evaluation.mood import mood
from mudsem_torch.evaluation.perplexity import perplexity
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.retrieval import retrieval
from mudsem_torch.evaluation.search import search
from mudsem_torch.evaluation.selection import selection
from mudsem_torch.evaluation.sparse_tags import sparse_tags
from mudsem_torch.library import Library

__all__ = ["PROTOCOLS", "Report", "check_options", "evaluate", "validation_reports"]

PROTOCOLS: dict[str, Callable[..., Report]] = {
    "search": search,
    "retrieval": retrieval,
    "annotation": annotation,
    "perplexity": perplexity,
    "sparse_tags": sparse_tags,
    "mood": mood,
    "selection": selection,
    "emotion_space": emotion_space,
}


def evaluate(library: Library, protocol: str = "retrieval", **options: Any) -> Report:
    """Run one of `PROTOCOLS`, with the options that its function takes."""
    check_options(protocol, options)
    return PROTOCOLS[protocol](library, **options)


def check_options(protocol: str, options: object) -> None:
    run = PROTOCOLS[check_choice("protocol", protocol, PROTOCOLS)]
    check_keys(f"{protocol} option", options, list(inspect.signature(run).parameters)[1:])


def validation_reports(library: Library) -> list[Report]:
    """The quick scores that end a training, by each protocol that applies. The first holds the main score."""
    reports, terms = [], max(len(library.weights.vocabulary), 1)
    for protocol in (search, retrieval, annotation, perplexity, mood):
        most = (
            min(max(30_000_000 // terms, 300), 1500) if protocol is annotation else 1500
        )  # it scores every term
        with contextlib.suppress(NotMeasurable):
            reports.append(protocol(library, split="validation", max_tracks=most))
    return reports
