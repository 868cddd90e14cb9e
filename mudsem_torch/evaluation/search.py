"""Keyword search with most tags masked (Levy 2012, section 5.3)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import PARTS, masked, rank_within_rows
from mudsem_torch.data.text import Query, tag_key, terms_of
from mudsem_torch.errors import MudsemError, check_flag, check_integer, check_number
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.trial import (
    Peers,
    Trial,
    choose_split,
    choose_tracks,
    choose_untagged,
    require,
    to_numpy,
)
from mudsem_torch.library import Library
from mudsem_torch.library.index import Postings
from mudsem_torch.metrics import ranking

# How many of its strongest words a track keeps, and the share of tracks that keep so many.
KEPT_WORDS = {1: 0.2, 2: 0.15, 3: 0.15, 5: 0.15, 10: 0.15, np.inf: 0.2}

# Last.fm's top tags in August 2008, from Levy's Table 5.1.
LEVY_QUERIES = """
00s, 60s, 70s, 80s, 90s, acoustic, alternative, alternative metal, alternative rock, ambient, american,
anime, atmospheric, avant garde, awesome, beautiful, black metal, blues, blues rock, british, britpop,
brutal death metal, canadian, celtic, chill, chillout, christian, classic, classic rock, classical, comedy,
cool, country, cover, dance, dark ambient, darkwave, death metal, disco, doom metal, downtempo,
drum and bass, dub, easy listening, ebm, electro, electronic, electronica, emo, experimental, female,
female vocalist, female vocalists, finnish, folk, folk metal, folk rock, french, fun, funk, german, goth,
gothic, gothic metal, gothic rock, grindcore, grunge, guitar, hard rock, hardcore, heavy metal, hip hop,
hiphop, house, idm, indie, indie pop, indie rock, industrial, industrial metal, instrumental, j pop, j rock,
japanese, jazz, jpop, latin, lounge, love, male vocalists, melancholy, mellow, melodic death metal, metal,
metalcore, minimal, new age, new wave, noise, nu metal, oldies, piano, polish, pop, pop punk, pop rock,
post hardcore, post punk, post rock, power metal, progressive, progressive metal, progressive rock,
psychedelic, psychedelic rock, psytrance, punk, punk rock, rap, reggae, rnb, rock, russian, sad, screamo,
sexy, shoegaze, singer songwriter, ska, soul, soundtrack, stoner rock, swedish, symphonic metal, synthpop,
techno, thrash metal, trance, trip hop, uk, viking metal, visual kei, world
""".split(",")  # noqa: SIM905
FEWEST_QUERIES, OWN_QUERIES = 20, 100
COUNTED_TRACKS = 50_000


def search(
    library: Library,
    split: str = "all",
    queries: Sequence[str] | None = None,
    min_words: int | None = None,
    threshold: float = 0.05,
    thin: bool = True,
    untagged: float | None = None,
    max_tracks: int = 20_000,
    seed: int = 0,
    peers: Peers = None,
) -> Report:
    """Mask the words of the well-tagged tracks, then search. A track is relevant if it had every query word.

    Args:
        split: "all" fits the model again to the masked tracks; held-out tracks are just folded in.
        queries: by default Levy's or, where few of those fit the catalogue, its own commonest tags.
        min_words: that a track must have; by default 15, or fewer if that would leave under a quarter.
        threshold: in the thresholded ground truth, a word must exceed this share of its track's top count.
        thin: mask tracks down to their strongest words; see `KEPT_WORDS`.
        untagged: the share of tracks that lose all tags, and are also ranked and scored by themselves.
    """
    require(library, "search")
    split, catalogue = choose_split(library, split), library.index.catalogue
    kind = "tags" if library.weights.vocabulary.kind == "tags" else "words"
    lengths = _lengths(library, kind, split)
    if min_words is None:
        min_words = int(np.clip(np.quantile(lengths[lengths > 0], 0.75), 2, 15)) if lengths.any() else 2
    eligible = lengths >= check_integer("min_words", min_words, 1)
    chosen = catalogue.select(
        choose_tracks(library, split, eligible, f"{min_words} {kind}", max_tracks, seed)
    )
    whole = chosen.without_unused_tags()

    terms, counts = whole.lexicon(kind).terms, whole.term_counts(kind)
    random = np.random.default_rng(seed)
    lengths = random.choice(list(KEPT_WORDS), len(whole), p=list(KEPT_WORDS.values()))
    stripped = choose_untagged(whole, untagged, seed)
    kept = np.repeat(
        np.where(stripped, 0, lengths if check_flag("thin", thin) else np.inf), np.diff(counts.indptr)
    )
    shown = whole.with_tags(terms, masked(counts, rank_within_rows(counts, random, by_count=True) < kept))
    strongest = np.repeat(counts.max(axis=1).toarray(), np.diff(counts.indptr))
    strong = whole.with_tags(
        terms, masked(counts, counts.data > check_number("threshold", threshold, 0, 1) * strongest)
    )

    truths = {"r_precision": Postings.of(whole, kind), "r_precision_thresholded": Postings.of(strong, kind)}
    asked = _choose_queries(queries, chosen, truths["r_precision"], kind)
    trial = Trial(library, shown, refit=split == "all")
    order = np.argsort(-np.diff(shown.counts.indptr), kind="stable")  # of equals, the more tagged comes first

    def score(scorer: Callable[[list[Query]], np.ndarray]) -> dict[str, float]:
        scores, results = scorer(asked), {}
        for prefix, among in (("", order), ("untagged_", np.flatnonzero(stripped))):
            for metric, truth in truths.items():
                relevant = _matches(asked, truth, len(whole))[:, among]
                if (some := relevant.any(1)).any():
                    hits = ranking.ranked_hits(scores[some][:, among], relevant[some])
                    results[prefix + metric] = float(ranking.r_precision(hits).mean())
        return results

    def by(system: Library, method: str | None = None) -> dict[str, float]:
        return score(lambda queries: to_numpy(system.ranker.search(queries, method)))

    scores = {
        f"{library.weights.name}_{method}": by(trial.library, method)
        for method in library.model.search_methods
    }
    scores["tfidf"] = by(trial.tfidf)
    for name, predicted in trial.predictions(peers).items():
        scores[name] = score(partial(_by_words, predicted.words, trial.library))
    scores["popularity"] = score(lambda queries: _matches(queries, trial.library.index.postings, len(whole)))
    return Report("search", split, scores, {"tracks": len(whole), "queries": len(asked)}, catalogue.generated)


def _lengths(library: Library, kind: str, split: str) -> np.ndarray:
    """Each track's number of terms. Outside the split, a large catalogue has just a sample counted."""
    catalogue = library.index.catalogue
    if split == "all" or len(catalogue) <= COUNTED_TRACKS:
        return catalogue.term_lengths(kind)
    counted, lengths = library.index.parts == PARTS.index(split), np.zeros(len(catalogue), int)
    counted[:: len(catalogue) // COUNTED_TRACKS] = True
    lengths[counted] = catalogue.select(np.flatnonzero(counted)).term_lengths(kind)
    return lengths


def _choose_queries(
    texts: Sequence[str] | None, catalogue: Catalogue, truth: Postings, kind: str
) -> list[Query]:
    def with_relevant_tracks(texts: Sequence[str]) -> list[Query]:
        queries = [(terms_of(key, kind), key) for key in map(tag_key, texts)]
        return [
            Query(terms, [key] * (key not in terms), []) for terms, key in queries if len(truth.having(terms))
        ]

    if isinstance(texts, str):
        raise MudsemError(f"queries must be a list of texts, not the one text {texts!r}")
    queries = with_relevant_tracks(LEVY_QUERIES if texts is None else [str(text) for text in texts])
    if texts is None and len(queries) < FEWEST_QUERIES:
        uses = np.bincount(catalogue.counts.indices, minlength=len(catalogue.tags))
        queries = with_relevant_tracks(
            [catalogue.tags[tag] for tag in np.argsort(-uses, kind="stable")[:OWN_QUERIES]]
        )
    if not queries:
        raise NotMeasurable("none of the queries has a relevant track")
    return queries


def _by_words(words: np.ndarray, library: Library, queries: list[Query]) -> np.ndarray:
    """Exact matches first, and then by the product of the words' scores."""
    numbers, logs = library.weights.vocabulary.numbers, np.log(words.clip(0) + 1e-5)
    sums = np.array(
        [logs[:, [numbers[term] for term in query.required if term in numbers]].sum(1) for query in queries]
    )
    return sums + 1000 * _matches(queries, library.index.postings, len(words))


def _matches(queries: list[Query], postings: Postings, tracks: int) -> np.ndarray:
    matches = np.zeros((len(queries), tracks), bool)
    for row, query in zip(matches, queries, strict=True):
        row[postings.having(query.required)] = True
    return matches
