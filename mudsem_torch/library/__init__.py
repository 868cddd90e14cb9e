"""A fitted model with the tracks that it has indexed: what users query, save and load."""

from mudsem_torch.library.finding import Hit
from mudsem_torch.library.library import Label, Library, editing, load

__all__ = ["Hit", "Label", "Library", "editing", "load"]
