"""Finding mood and genre terms in free tags (Saari 2015, study II, section 3.3)."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.opening import read_lines
from mudsem_torch.data.text import as_texts, words_of
from mudsem_torch.errors import MudsemError
from mudsem_torch.models.part import Part

NEGATIONS = frozenset(["not", "non", "no", "never", "anti", "isnt", "aint", "dont", "without"])
FILLERS = frozenset(["so", "too", "very", "that", "really", "feel", "feeling", "emotion"])  # "not so happy"
MANY_TEXTS, MOST_SIFTED_FORMS = 1000, 5000  # see `_candidates`
_NOT_A_TERM = -1
LONGEST_TERM = 4  # words

WordList = str | os.PathLike[str] | Sequence[str] | None


@cache
def built_in(name: str) -> list[str]:
    return read_lines(Path(__file__).with_name(f"{name}.txt"))


def read_word_list(source: WordList, default: str) -> list[str]:
    """Lines of a term and its other forms, between commas: from a file, a list, or the built-in `default`."""
    if isinstance(source, str | os.PathLike):
        return read_lines(Path(source).expanduser())
    return built_in(default) if source is None else list(map(str, source))


def _key(text: str) -> str:
    """Spaces do not count, so "hip hop" is "hiphop"."""
    return "".join(words_of(text))


class Terms(Part):
    """Some terms, and the forms that stand for each.

    A form matches as whole words within a tag, unless a negation comes before it. A match that is also in the
    track's title or its artist's name is dropped, since such tags often just repeat those.
    """

    facts = ("names", "forms")
    names: list[str]
    forms: dict[str, int]

    def __init__(self) -> None:
        super().__init__()

    def __len__(self) -> int:
        return len(self.names)

    def fit(self, lines: Iterable[str], unless: Iterable[str] = ()) -> Self:
        """A term that is a form on an earlier line is not added again. `unless` has phrases to pass over."""
        self.names, self.forms = [], {}
        for line in lines:
            forms = [
                form.strip(' "') for form in re.split("[,;\t]", re.sub(r"^\d+[,;\t]", "", line)) if _key(form)
            ]
            if forms and not line.startswith("#") and _key(forms[0]) not in self.forms:
                self.forms = dict.fromkeys(map(_key, forms), len(self.names)) | self.forms
                self.names.append(forms[0])
        nouns = {f"{key[:-1] + 'i' if key.endswith('y') else key}ness": at for key, at in self.forms.items()}
        self.forms = dict.fromkeys(map(_key, unless), _NOT_A_TERM) | nouns | self.forms
        if not self.names:
            raise MudsemError("the word list has no words")
        return self

    def keep(self, numbers: Sequence[int]) -> Self:
        """Forget the other terms."""
        places = {old: new for new, old in enumerate(numbers)} | {_NOT_A_TERM: _NOT_A_TERM}
        self.names = [self.names[number] for number in numbers]
        self.forms = {form: places[old] for form, old in self.forms.items() if old in places}
        self.__dict__.pop("_beginnings", None)
        return self

    def number(self, word: str) -> int | None:
        """The term that a word is a form of."""
        number = self.forms.get(_key(word))
        return None if number == _NOT_A_TERM else number

    def find(self, text: str) -> set[int]:
        found, words, skipped = set[Any](), words_of(text), 0
        for start, word in enumerate(words):
            if word in NEGATIONS or (word in FILLERS and skipped > start):
                skipped = start + 2
            joined, here = "", set()
            for following in words[start : start + LONGEST_TERM]:
                if start < skipped or (joined := joined + following) not in self._beginnings:
                    break
                here.add(self.forms.get(joined))
            if _NOT_A_TERM not in here:
                found |= here - {None}
        return found

    def count(self, catalogue: Catalogue) -> Counts:
        """(tracks, terms) each term's count, summed over the tags that hold it."""
        counts = catalogue.counts @ self._matches(as_texts(catalogue.tags))
        rows = np.flatnonzero(np.diff(counts.indptr))
        for detail in ("title", "artist"):
            coded = catalogue.tracks[detail].take(rows).combine_chunks().dictionary_encode()
            named = np.full(len(catalogue), len(coded.dictionary))
            named[rows] = coded.indices.fill_null(len(coded.dictionary)).to_numpy()
            counts -= counts.multiply(
                self._matches(pa.concat_arrays([coded.dictionary, as_texts([""])]))[named]
            )
        return as_counts(counts)

    def _matches(self, texts: pa.Array) -> sparse.csr_array:
        rows, hopeless = self._candidates(texts), self._beginnings.isdisjoint
        found = [
            () if hopeless(words_of(text)) else sorted(self.find(text))
            for text in texts.take(rows).to_pylist()
        ]
        columns = np.array([term for terms in found for term in terms], np.int32)
        offsets = np.zeros(len(texts) + 1, int)
        offsets[rows + 1] = list(map(len, found))
        return sparse.csr_array(
            (np.ones(len(columns), np.float32), columns, offsets.cumsum()), (len(texts), len(self))
        )

    def _candidates(self, texts: pa.Array) -> np.ndarray:
        """Among many texts, only those with a form's letters in a row, or not in ASCII, can match."""
        if len(texts) < MANY_TEXTS or len(self.forms) > MOST_SIFTED_FORMS:
            return np.arange(len(texts))
        forms = {re.sub("[^a-z0-9]", "", form) for form in self.forms if form.isascii()}
        letters = pc.replace_substring_regex(pc.ascii_lower(texts), "[^a-z0-9]", "")
        alike = pc.match_substring_regex(letters, "|".join(forms))
        return np.flatnonzero(pc.or_(alike, pc.invert(pc.string_is_ascii(texts))))

    @cached_property
    def _beginnings(self) -> set[str]:
        return {form[: length + 1] for form in self.forms for length in range(len(form))}


def mood_terms(lines: Iterable[str]) -> Terms:
    """A genre such as "soft rock" is no mood."""
    return Terms().fit(
        lines, unless=[genre for genre in built_in("genres") if " " in genre and "," not in genre]
    )


def common_terms(terms: Terms, catalogue: Catalogue, min_tracks: int | None) -> tuple[Terms, Counts]:
    """The terms on enough tracks, with their counts. By default that is one in 500, from 2 to 100."""
    counts = terms.count(catalogue)
    fewest = min_tracks or int(np.clip(len(counts.filled_rows()) // 500, 2, 100))
    kept = np.flatnonzero(counts.rows_per_column().numpy() >= fewest)
    return terms.keep(kept.tolist()), as_counts(counts.to_scipy()[:, kept])
