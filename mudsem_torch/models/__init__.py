"""The models: tensors in, tensors out."""

import inspect
from typing import Any

from mudsem_torch.errors import MudsemError, check_choice, near_spellings
from mudsem_torch.models.aspect import AspectModel
from mudsem_torch.models.base import Model
from mudsem_torch.models.lsa import LSA
from mudsem_torch.models.nmf import NMF
from mudsem_torch.models.vector_space import VectorSpace

MODELS: dict[str, type[Model]] = {"vector_space": VectorSpace, "lsa": LSA, "nmf": NMF, "aspect": AspectModel}


def build_model(name: str, options: dict[str, Any], **if_used: Any) -> Model:
    """Make a model by name. It must take all `options`; `if_used` is for k and seed, which some ignore."""
    kind = MODELS[check_choice("model", name, MODELS)]
    parameters = inspect.signature(kind).parameters
    for option in options:
        if option not in parameters:
            raise MudsemError(f"model {name} has no option {option!r}{near_spellings(option, parameters)}")
    used = {key: value for key, value in if_used.items() if key in parameters and value is not None}
    return kind(**options, **used)
