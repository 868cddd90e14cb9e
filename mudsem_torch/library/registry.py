"""The models that `model=` names."""

import inspect
from typing import Any

from mudsem_torch.blend.model import Blend
from mudsem_torch.errors import check_choice, check_keys
from mudsem_torch.models.aspect import AspectModel
from mudsem_torch.models.base import CountModel
from mudsem_torch.models.lsa import LSA
from mudsem_torch.models.nmf import NMF
from mudsem_torch.models.vector_space import VectorSpace
from mudsem_torch.mood.by_genre import GenreMood
from mudsem_torch.mood.from_sound import LayerMood
from mudsem_torch.mood.from_tags import TagMood
from mudsem_torch.mood.regressor import Regressor
from mudsem_torch.mood.tagger import AutoTagger
from mudsem_torch.muswords.track_map import TrackMap
from mudsem_torch.muswords.track_model import TrackModel

AnyModel = CountModel | TrackModel

MODELS: dict[str, type[AnyModel]] = {
    "vector_space": VectorSpace,
    "lsa": LSA,
    "nmf": NMF,
    "aspect": AspectModel,
    "blend": Blend,
    "act": TagMood,
    "slp": LayerMood,
    "genre_slp": GenreMood,
    "regressor": Regressor,
    "tagger": AutoTagger,
    "som": TrackMap,
}


def options_of(name: str) -> list[str]:
    return list(inspect.signature(MODELS[check_choice("model", name, MODELS)]).parameters)


def build_model(name: str, options: dict[str, Any], **if_used: Any) -> AnyModel:
    """Make a model by name. It must take all `options`; `if_used` is for k and seed, which some ignore."""
    known = options_of(name)
    used = {key: value for key, value in if_used.items() if key in known and value is not None}
    return MODELS[name](**check_keys(f"{name} option", options, known), **used)
