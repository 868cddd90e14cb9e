"""Fitted things that can be saved as JSON and tensors, and built again without running any saved code."""

import inspect
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

_KINDS: dict[str, type["Part"]] = {}


class Part(nn.Module):
    """All of its state is in its constructor's arguments, its `facts`, its buffers, and parts within it."""

    facts: ClassVar[tuple[str, ...]] = ()  # attributes that fitting sets to plain values

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls

    def __init__(self, *buffers: str) -> None:
        super().__init__()
        self._place: Tensor
        self.register_buffer("_place", torch.empty(0, device="cpu"), persistent=False)
        for name in buffers:
            self.register_buffer(name, torch.empty(0, device="cpu"))
        self.register_load_state_dict_pre_hook(_take_shapes)

    @property
    def device(self) -> torch.device:
        return self._place.device

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.options.items())

    def as_tensor(self, values: Any) -> Tensor:
        """An array, a data frame or a tensor, as float32 on our device."""
        if isinstance(values, Tensor):
            return values.detach().to(self.device, torch.float32)
        return torch.from_numpy(np.require(values, np.float32, ["C", "W"])).to(self.device)


def describe(part: nn.Module) -> Any:
    """All but the tensors, as JSON."""
    if isinstance(part, nn.ModuleList):
        return list(map(describe, part))
    if isinstance(part, nn.ModuleDict):
        return {"named": {name: describe(child) for name, child in part.items()}}
    assert isinstance(part, Part)
    return {
        "kind": type(part).__name__,
        "options": part.options,
        "facts": {name: getattr(part, name) for name in part.facts if hasattr(part, name)},
        "parts": {name: describe(child) for name, child in part.named_children()},
    }


def assemble(description: Any) -> Any:
    """The inverse of `describe`, ready for `load_state_dict`."""
    if isinstance(description, list):
        return nn.ModuleList(map(assemble, description))
    if "named" in description:
        return nn.ModuleDict({name: assemble(child) for name, child in description["named"].items()})
    part = _KINDS[description["kind"]](**description["options"])
    for name in description["facts"].keys() & part.facts:
        setattr(part, name, description["facts"][name])
    for name, child in description["parts"].items():
        setattr(part, name, assemble(child))
    return part


def _take_shapes(part: Part, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Buffers take their shapes from the data, so loading takes them from the state."""
    for name, buffer in list(part.named_buffers(recurse=False)):
        if prefix + name in state:
            setattr(part, name, torch.empty_like(state[prefix + name], device=buffer.device))
