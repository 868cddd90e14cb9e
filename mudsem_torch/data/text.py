"""Tags and queries to terms. No stemming: "talking heads" is not "talk head" (Levy 2012, section 2.2)."""

import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from mudsem_torch.errors import MudsemError

TERM_KINDS = ("words", "tags", "both")
STOP_WORDS = frozenset(
    """a an and are as at be been but by for from had has have he her his i if im in into is it its me my
    of on or our she so than that the their them then there these they this those to was we were what when
    which with you your""".split()  # noqa: SIM905
)

_LETTER = r"[\p{L}\p{M}\p{N}\u200c\u200d]"  # combining marks and joiners belong to words
_WORD = regex.compile(rf"[\p{{L}}\p{{N}}]{_LETTER}*(?:&{_LETTER}+)*(?:[#+♯♭]+(?!{_LETTER}))?")
_JOINER = regex.compile(rf"(?<={_LETTER})[\p{{Pd}}_]+(?={_LETTER})")
_APOSTROPHE = regex.compile(rf"(?<={_LETTER})['’](?={_LETTER})")
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LONGEST_PHRASE = 8


def clean(text: str) -> str:
    """The form in which ids, tags and names are kept: composed, with no space at either end."""
    return unicodedata.normalize("NFC", text.strip().strip(" \0\ufeff\u200b"))


def tag_key(tag: str) -> str:
    """What spellings of one tag share: "Hip-Hop" and "hip hop", "Café" and "cafe"; not "C#" and "C"."""
    return " ".join(filter(None, map(_key_of, tag.split())))


@lru_cache(1 << 17)
def _key_of(piece: str) -> str:
    """Of what lies between spaces. A catalogue's tags repeat a few such pieces many times."""
    text = (
        piece.lower()
        if piece.isascii()
        else _without_accents(unicodedata.normalize("NFKC", piece).casefold())
    )
    return text if text.isalnum() else " ".join(_APOSTROPHE.sub("", _JOINER.sub(" ", text)).split())


@lru_cache(1 << 17)
def _words_in(piece: str) -> tuple[str, ...]:
    return tuple(word for word in _WORD.findall(piece) if word not in STOP_WORDS)


def _without_accents(text: str) -> str:
    """On Latin and Greek letters only: in other scripts a mark makes another letter."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text))).translate(
        _STROKED
    )


def terms_of(key: str, kind: str) -> list[str]:
    """The distinct terms of a tag's key. Under "both", a tag of one word and that word are one term."""
    terms = [] if kind == "words" else [key]
    for piece in () if kind == "tags" else key.split():
        terms += _words_in(piece)
    return terms if len(terms) < 2 else list(dict.fromkeys(terms))


@lru_cache(1 << 17)
def words_of(text: str) -> tuple[str, ...]:
    """Every word of a text in order, stop words too."""
    return tuple(_WORD.findall(tag_key(text)))


class Query(NamedTuple):
    required: list[str]  # an exact match has all of these
    phrases: list[str]  # whole tags found in the query, which sharpen its meaning
    unknown: list[str]


def parse_query(text: str, known: Container[str], kind: str) -> Query:
    """Find the `known` terms in a query as it was typed."""
    key = tag_key(text)
    words = terms_of(key, "words")
    tags: list[str] = []
    leftover: list[str] = []
    if kind != "words":
        for part in [key] if key in known else key.split(","):
            _match_tags(part.split(), known, tags, leftover)
    if kind == "tags" or not words:
        return Query(list(dict.fromkeys(tags)), [], leftover)
    return Query(
        [word for word in words if word in known],
        [tag for tag in dict.fromkeys(tags) if tag not in words],
        [word for word in words if word not in known],
    )


def _match_tags(tokens: list[str], known: Container[str], tags: list[str], leftover: list[str]) -> None:
    """Take the longest known tag at each position."""
    start = 0
    while start < len(tokens):
        stops = [len(tokens), *range(min(len(tokens), start + _LONGEST_PHRASE), start, -1)]
        stop = next((stop for stop in stops if " ".join(tokens[start:stop]) in known), None)
        phrase = " ".join(tokens[start : stop or start + 1])
        if phrase not in STOP_WORDS or (stop and len(tokens) == 1):
            (tags if stop else leftover).append(phrase)
        start = stop or start + 1


def numbered(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts, ascending, and each one's place among them."""
    distinct = texts.unique().sort()
    return distinct, pc.index_in(texts, distinct).to_numpy().copy()


def as_texts(values: Iterable[str | None]) -> pa.Array:
    try:
        return pa.array(list(values), pa.string())
    except UnicodeError as error:
        raise MudsemError(f"{error.args[1][:60]!a} is not valid Unicode") from None
