"""Find music by meaning: search, similar tracks, suggested tags and mood, from tags and audio."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mudsem_torch.data.catalogue import Catalogue as Catalogue
    from mudsem_torch.data.sources import read_catalogue as read_catalogue
    from mudsem_torch.errors import MudsemError as MudsemError
    from mudsem_torch.evaluation import evaluate as evaluate
    from mudsem_torch.library import Hit as Hit
    from mudsem_torch.library import Label as Label
    from mudsem_torch.library import Library as Library
    from mudsem_torch.library import editing as editing
    from mudsem_torch.library import load as load
    from mudsem_torch.models.aspect import AspectModel as AspectModel
    from mudsem_torch.models.lsa import LSA as LSA
    from mudsem_torch.models.nmf import NMF as NMF
    from mudsem_torch.models.pls import PLS as PLS
    from mudsem_torch.models.som import SelfOrganizingMap as SelfOrganizingMap
    from mudsem_torch.models.vector_space import VectorSpace as VectorSpace
    from mudsem_torch.mood.act import ACT as ACT
    from mudsem_torch.mood.slp import SLP as SLP
    from mudsem_torch.pipeline import train as train
    from mudsem_torch.pipeline.checking import check as check
    from mudsem_torch.pipeline.descriptors import extract as extract
    from mudsem_torch.workspace import Workspace as Workspace

__version__ = "0.1.0"

# Imported on first use, so that `mudsem --help` does not wait for torch.
_EXPORTS = {
    "data.catalogue": ["Catalogue"],
    "data.sources": ["read_catalogue"],
    "errors": ["MudsemError"],
    "evaluation": ["evaluate"],
    "library": ["Hit", "Label", "Library", "editing", "load"],
    "models.aspect": ["AspectModel"],
    "models.lsa": ["LSA"],
    "models.nmf": ["NMF"],
    "models.pls": ["PLS"],
    "models.som": ["SelfOrganizingMap"],
    "models.vector_space": ["VectorSpace"],
    "mood.act": ["ACT"],
    "mood.slp": ["SLP"],
    "pipeline": ["train"],
    "pipeline.checking": ["check"],
    "pipeline.descriptors": ["extract"],
    "workspace": ["Workspace"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
