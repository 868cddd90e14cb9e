"""`model=slp`: mood from a track's sound, and from its tags where it has them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.columns import column_key
from mudsem_torch.errors import MudsemError, check_choice, check_flag, check_integer, check_number
from mudsem_torch.models.linear import Ridge
from mudsem_torch.mood.act import AXES
from mudsem_torch.mood.base import FEWEST_TRACKS, marked, rated, rating_scale
from mudsem_torch.mood.from_tags import Reading, TagMood
from mudsem_torch.mood.references import Reference
from mudsem_torch.mood.slp import SLP
from mudsem_torch.mood.terms import WordList
from mudsem_torch.muswords.track_model import Features

Mix = Callable[[float], tuple[Tensor, Tensor]]


class LayerMood(TagMood):
    """ACT makes a semantic layer from the tags, and SLP learns to find a track's place in it from the sound.

    Args:
        dimensions: of the layer. With 1, each rating is regressed on just one direction of a 3-D layer.
        regressor: see `SLP`.
        audio_weight: of the sound against the tags, for a track with both. None takes the best on the
            ratings in a second stage, and otherwise Saari's 0.7 (study V).
        second_stage: if there are ratings, regress them on the layer, and answer in their units.
    """

    listens = True
    facts = ("scales", "rated", "fitted_weight")

    def __init__(
        self,
        k: int = 16,
        seed: int = 0,
        *,
        dimensions: int = 3,
        method: str = "pmi",
        reference: Any = "russell",
        moods: WordList = None,
        min_term_tracks: int | None = None,
        regressor: str = "pls",
        audio_weight: float | None = None,
        second_stage: bool = True,
    ) -> None:
        layer = 3 if check_integer("dimensions", dimensions, 1) == 1 else dimensions
        super().__init__(
            k,
            dimensions=layer,
            method=method,
            reference=reference,
            moods=moods,
            min_term_tracks=min_term_tracks,
        )
        self.dimensions, self.seed = dimensions, check_integer("seed", seed, 0, 2**32)
        self.regressor = check_choice("regressor", regressor, ("pls", "svr"))
        self.audio_weight = None if audio_weight is None else check_number("audio_weight", audio_weight, 0, 1)
        self.fitted_weight = 0.7 if self.audio_weight is None else self.audio_weight
        self.second_stage = check_flag("second_stage", second_stage)
        self.to_ratings = nn.ModuleList()
        self.rated: list[str] = []  # the scales that those predict

    def learns_from(self, catalogue: Catalogue) -> np.ndarray:
        return super().learns_from(catalogue) | (rated(catalogue) & catalogue.heard())

    def read(self, catalogue: Catalogue) -> Reading:
        sound, heard = self.features.transform(catalogue)
        return super().read(catalogue)._replace(sound=sound, heard=heard)

    def place(self, reading: Reading, audio_weight: float | None = None) -> Tensor:
        """The layer, and then the ratings that it predicts."""
        layer, kinds = self._mixer(reading)(self.fitted_weight if audio_weight is None else audio_weight)
        maps: Any = self.to_ratings
        ratings = [
            (torch.stack([part.predict(self._pooled(layer)) for part in scale]) * kinds[..., None]).sum(0)
            for scale in maps
        ]
        return marked(torch.cat([layer, *ratings], dim=1), kinds.any(0))

    def _mixer(self, reading: Reading) -> Mix:
        """Predict once from the tags and from the sound, to be mixed under any audio weight."""
        from_tags, from_sound = self.act.transform(reading.moods), self._from_sound(reading)
        tagged, heard = from_tags[:, 0].isfinite(), reading.heard
        from_tags = nn.functional.pad(from_tags.nan_to_num(), (0, from_sound.shape[1] - from_tags.shape[1]))

        def mix(audio_weight: float) -> tuple[Tensor, Tensor]:
            """The positions; and, as (3, tracks), which rest on both sources, on sound, and on tags."""
            weights = torch.where(tagged & heard, audio_weight, heard.float())
            kinds = torch.stack([(weights > 0) & (weights < 1), weights == 1, tagged & (weights == 0)])
            return torch.lerp(from_tags, from_sound, weights[:, None]), kinds

        return mix

    def _from_sound(self, reading: Reading) -> Tensor:
        return self.slp.predict(reading.sound)

    def _fit_sound(self, catalogue: Catalogue, reading: Reading, reference: Reference) -> dict[str, float]:
        self.slp = self._new_slp(reading.sound, self._targets(reading))
        return {}

    def _new_slp(self, inputs: Any, positions: Tensor) -> SLP:
        return SLP(self.regressor, self.seed).to(self.device).fit(inputs, positions)

    def _targets(self, reading: Reading) -> Tensor:
        """The positions from the tags, for the tracks with sound; NaN for the rest."""
        return self.act.transform(reading.moods).masked_fill_(~reading.heard[:, None], torch.nan)

    def _solve(self, catalogue: Catalogue, reference: Reference) -> dict[str, float]:
        self.features = Features().to(self.device).fit(catalogue)
        scores = super()._solve(catalogue, reference)
        reading = LayerMood.read(self, catalogue)  # with no genres yet
        if (both := int(self._targets(reading)[:, 0].isfinite().sum())) < FEWEST_TRACKS:
            raise MudsemError(
                f"this model needs {FEWEST_TRACKS} training tracks with both mood tags and sound, not {both}"
            )
        scores |= self._fit_sound(catalogue, reading, reference)
        if self.second_stage and rated(catalogue).any():
            self._fit_ratings(catalogue.select(np.flatnonzero(rated(catalogue))))
        return scores | {"train/mood/audio_weight": self.fitted_weight}

    def _fit_ratings(self, catalogue: Catalogue) -> None:
        """Positions from sound lie closer to the centre than those from tags, so each kind gets a line."""
        reading, ratings = self.read(catalogue), catalogue.measures["ratings"]
        mix, means = self._mixer(reading), self.as_tensor(ratings.means())
        if self.audio_weight is None:
            self._fit_weight(mix, means)
        layers = [mix(weight) for weight in (self.fitted_weight, 1, 0)]
        for name, values in zip(ratings.names, means.T, strict=True):
            maps = nn.ModuleList()
            for kind, (layer, kinds) in enumerate(layers):
                known = values.isfinite() & kinds[kind]
                if known.sum() < FEWEST_TRACKS:
                    layer, known = layers[0][0], values.isfinite() & layers[0][1].any(0)
                if known.sum() < FEWEST_TRACKS:
                    raise MudsemError(
                        f"{name!r} is rated for {int(known.sum())} training tracks with mood tags or sound; "
                        f"the second stage needs {FEWEST_TRACKS}. To skip it, set model.second_stage=false"
                    )
                maps.append(self._regress(self._pooled(layer[known]), values[known]))
            self.to_ratings.append(maps)
            self.rated.append(column_key(name) if column_key(name) in AXES else name)
            self.scales[self.rated[-1]] = rating_scale(values)

    def _fit_weight(self, mix: Mix, ratings: Tensor) -> None:
        """The weight under which the layer explains most of the ratings, of tracks with tags and sound."""
        both = mix(0.5)[1][0] & ratings.isfinite().all(1)
        if both.sum() >= 5 * FEWEST_TRACKS:
            ratings = ratings[both]

            def error(weight: float) -> float:
                layer = self._pooled(mix(weight)[0][both])
                squares = (Ridge().fit(layer, ratings).predict(layer) - ratings).square()
                return float((squares / ratings.var(0).clamp(min=1e-12)).sum())

            self.fitted_weight = min((tenths / 10 for tenths in range(11)), key=error)

    def _pooled(self, layer: Tensor) -> Tensor:
        """The sum over the spaces, where genres have their own."""
        return layer.unflatten(1, (-1, self.act.dimensions)).sum(1)

    def _regress(self, layer: Tensor, ratings: Tensor) -> Ridge:
        """On the whole layer or, with one dimension, on the axis that follows the ratings best."""
        if self.dimensions > 1:
            return Ridge().fit(layer, ratings)
        axes = self.act.directions(list(AXES))
        agreement = torch.cat([ratings[:, None], layer @ axes], dim=1).T.corrcoef()[0, 1:].abs().nan_to_num()
        axis = axes[:, agreement.argmax(0, keepdim=True)]
        line = Ridge().fit(layer @ axis, ratings)
        line.weights = axis @ line.weights
        return line

    def _directions(self, scales: Sequence[str]) -> Tensor:
        return self.act.directions(scales)

    def _read(self, values: Tensor, terms: Sequence[str]) -> Tensor:
        directions = self._directions([*AXES, *map(self.term_for, terms)])
        layer, ratings = values[:, : len(directions)] @ directions, values[:, len(directions) :]
        columns = dict(zip(AXES, layer.T, strict=False)) | dict(zip(self.rated, ratings.T, strict=True))
        return torch.cat(
            [torch.stack([columns[name] for name in self.scales], dim=1), layer[:, len(AXES) :]], dim=1
        )
