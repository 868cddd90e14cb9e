"""Everything that decides what a training gives, besides the data."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from mudsem_torch.data.split import Split
from mudsem_torch.data.text import TERM_KINDS
from mudsem_torch.data.vocabulary import WEIGHTINGS
from mudsem_torch.errors import check_choice, check_integer, check_keys, check_number
from mudsem_torch.library.registry import AnyModel, build_model, options_of
from mudsem_torch.muswords.codebook import KINDS
from mudsem_torch.muswords.hearing import check_preset


@dataclass(frozen=True)
class Settings:
    model: str = "blend"
    k: int | None = None  # None is the model's own default
    seed: int = 0
    terms: str = "both"  # words, whole tags or both
    weighting: str = "sqrt"  # of the counts; the root gives one result for votes and for shares of votes
    min_tracks: int | None = None  # that a term must be on; None scales with the catalogue, from 1 to 5
    min_words: int = 1  # that a track must have to be trained on; Levy's well-tagged subset has 30
    scale: float | None = (
        None  # a track's musword count over the mean track's word count; None is 1 with sound
    )
    muswords: str | None = None  # their kind; None is "features"
    codebook_size: int | None = None  # at most; None is 256 for "features" and 1000 for the others
    codebook_threshold: float = 0.6  # of distance muswords, as a share of the track's best
    descriptors: int = 178  # the preset to take from audio, where features are needed and none are given
    split: Split = field(default_factory=Split)
    options: dict[str, Any] = field(default_factory=dict)  # the model's own

    def __post_init__(self) -> None:
        check_choice("terms", self.terms, TERM_KINDS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        if self.muswords is not None:
            check_choice("muswords", self.muswords, KINDS)
        if self.scale is not None:
            object.__setattr__(self, "scale", check_number("scale", self.scale, 0, 1000))
        check_number("codebook_threshold", self.codebook_threshold, 0, 1)
        check_preset(self.descriptors)
        for name, low in (("k", 1), ("codebook_size", 2), ("seed", 0), ("min_tracks", 1), ("min_words", 1)):
            if getattr(self, name) is not None or name in ("seed", "min_words"):
                object.__setattr__(self, name, check_integer(name, getattr(self, name), low))
        built = self.build_model().options
        object.__setattr__(self, "options", {name: built[name] for name in self.options})

    @classmethod
    def of(cls, **flat: Any) -> "Settings":
        """From one level of keywords, among them the model's options. `split` may be a mapping."""
        names = [field.name for field in fields(cls) if field.name != "options"]
        check_keys("setting", flat, [*names, *options_of(flat.get("model", cls.model))])
        ours = {name: flat.pop(name) for name in names if name in flat}
        if not isinstance(split := ours.get("split", {}), Split):
            ours["split"] = Split(
                **check_keys("split setting", split, [field.name for field in fields(Split)])
            )
        return cls(**ours, options=flat)

    def flat(self) -> dict[str, Any]:
        """The inverse of `of`, as plain values."""
        values = asdict(self)
        options = values.pop("options")
        return values | options

    def build_model(self) -> AnyModel:
        return build_model(self.model, self.options, k=self.k, seed=self.seed)
