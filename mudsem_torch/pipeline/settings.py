"""Everything that decides what a training gives, besides the data."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from mudsem_torch.data.split import Split
from mudsem_torch.data.text import TERM_KINDS
from mudsem_torch.data.vocabulary import WEIGHTINGS
from mudsem_torch.errors import check_choice, check_integer, check_keys
from mudsem_torch.models import build_model, options_of
from mudsem_torch.models.base import Model


@dataclass(frozen=True)
class Settings:
    model: str = "aspect"
    k: int | None = None  # None is the model's own default
    seed: int = 0
    terms: str = "both"  # words, whole tags or both
    weighting: str = "sqrt"  # of the counts; the root gives one result for votes and for shares of votes
    min_tracks: int | None = None  # that a term must be on; None scales with the catalogue, from 1 to 5
    min_words: int = 1  # that a track must have to be trained on; Levy's well-tagged subset has 30
    split: Split = field(default_factory=Split)
    options: dict[str, Any] = field(default_factory=dict)  # the model's own

    def __post_init__(self) -> None:
        check_choice("terms", self.terms, TERM_KINDS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        for name, low in (("k", 1), ("seed", 0), ("min_tracks", 1), ("min_words", 1)):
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

    def build_model(self) -> Model:
        return build_model(self.model, self.options, k=self.k, seed=self.seed)
