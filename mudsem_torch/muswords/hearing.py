"""Give a catalogue the measures of sound that a model needs. `audio` is imported only if need be."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.errors import check_choice


class Needs(NamedTuple):
    regions: Sequence[str] = ()  # measures that only audio has; see `audio.measure`
    features: Sequence[str] = ()  # columns, from a table or else from audio

    def __bool__(self) -> bool:
        return bool(self.regions or self.features)


def check_preset(preset: object) -> int:
    return int(check_choice("descriptors", str(preset), ("66", "128", "178")))


def features_of(catalogue: Catalogue, preset: int) -> list[str]:
    """The names of the catalogue's own features or, failing those, of our descriptors of its audio."""
    if "features" in catalogue.measures:
        return catalogue.measures["features"].names
    if not catalogue.has_audio:
        return []
    from mudsem_torch.audio.descriptors import PRESETS

    return PRESETS[check_preset(preset)]


def listen(catalogue: Catalogue, needs: Needs, device: torch.device) -> Catalogue:
    """Measure in the audio, if there is any, what the catalogue lacks."""
    regions, features = [name for name in needs.regions if name not in catalogue.measures], needs.features
    if features and "features" in catalogue.measures:
        unread = "audio_status" not in catalogue.tracks.column_names
        lacking = catalogue.tracks["path"].filter(~catalogue.measures["features"].present).drop_null()
        features = features if unread and len(lacking) else ()
    if not catalogue.has_audio or not (regions or features):
        return catalogue
    from mudsem_torch import audio

    return audio.measure(catalogue, regions, features, device)
