"""What is worth knowing about some data before training on it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.sources import Sources, read_sources
from mudsem_torch.data.text import tag_key
from mudsem_torch.data.vocabulary import default_min_tracks
from mudsem_torch.devices import Device, choose_device
from mudsem_torch.errors import LARGEST_K, check_integer, some
from mudsem_torch.muswords.hearing import Needs, features_of, listen
from mudsem_torch.pipeline.memory import training_bytes
from mudsem_torch.pipeline.settings import Settings

Finding = tuple[str, float, str]  # what, its number, and a remark or some examples


def check(*, k: int = 100, device: Device = None, **sources: Any) -> pa.Table:
    """check, value, detail. `sources` are those of `read_catalogue`. Audio is analysed, and so cached."""
    check_integer("k", k, 1, LARGEST_K)
    found = read_sources(**sources)
    catalogue = found.catalogue()
    if catalogue.has_audio:
        catalogue = listen(
            catalogue,
            Needs(["gaussian"], features_of(catalogue, Settings.descriptors)),
            choose_device(device),
        )
    findings = [
        *_ids(found, catalogue),
        *_duplicates(found, catalogue),
        *_audio(catalogue),
        *_tags(catalogue, k),
    ]
    names, values, details = zip(*findings, strict=True)
    return pa.table(
        {"check": names, "value": [f"{round(value, 2):,}" for value in values], "detail": details}
    )


def heaps_law(catalogue: Catalogue, kind: str) -> tuple[float, float]:
    """K and beta in: distinct terms = K * uses ** beta, over shuffled tracks (Levy 2012, section 2.2)."""
    counts = catalogue.term_counts(kind)[np.random.default_rng(0).permutation(len(catalogue))[:100_000]]
    firsts = np.sort(np.unique(counts.indices, return_index=True)[1])
    uses = np.unique(np.geomspace(max(counts.nnz // 100, 1), counts.nnz, 20).astype(int))
    beta, offset = np.polyfit(np.log(uses), np.log(np.searchsorted(firsts, uses)), 1)
    return float(np.exp(offset)), float(beta)


def _listing(what: str, values: Collection[object]) -> Finding:
    return what, len(values), some(values, 3)


def _ids(found: Sources, catalogue: Catalogue) -> Iterator[Finding]:
    yield "tracks", len(catalogue), "generated" * catalogue.generated
    given = {kind: ids for kind, ids in found.ids.items() if ids}
    everything = set(catalogue.tracks["track"].to_pylist())
    for kind, ids in given.items() if len(given) > 1 else ():
        yield _listing(f"ids missing from the {kind}", sorted(everything - ids))
    yield _listing("untagged tracks", catalogue.tracks["track"].filter(~catalogue.tagged()).to_pylist())


def _duplicates(found: Sources, catalogue: Catalogue) -> Iterator[Finding]:
    def groups(keys: Iterable[object]) -> list[list[str]]:
        alike = defaultdict(list)
        for key, track in zip(keys, columns["track"], strict=True):
            alike[key].append(track)
        return [tracks for key, tracks in alike.items() if key and len(tracks) > 1]

    columns = catalogue.tracks.to_pydict()
    repeats = sum(
        int((part.counts > 0)[np.array([bool(tag) for tag in part.tags], bool)[part.columns]].sum())
        for part in found.taggings
    )
    yield "repeated rows of a track and a tag", max(repeats - catalogue.counts.nnz, 0), "they add up"
    yield _listing(
        "ids that differ only in case or leading zeros",
        groups(track.casefold().lstrip("0") for track in columns["track"]),
    )
    pairs = zip(columns["artist"], columns["title"], strict=True)
    yield _listing(
        "tracks with one artist and title",
        groups(artist and title and (tag_key(artist), tag_key(title)) for artist, title in pairs),
    )
    if "gaussian" in catalogue.measures:
        rows = catalogue.measures["gaussian"].means()
        yield _listing(
            "tracks with the same audio", groups(np.isfinite(row[0]) and row.tobytes() for row in rows)
        )


def _audio(catalogue: Catalogue) -> Iterator[Finding]:
    if "audio_status" in catalogue.tracks.column_names:
        files = catalogue.tracks.select(["path", "audio_status"]).drop_null().to_pydict()
        for status in Counter(files["audio_status"]):
            paths = [path for path, own in zip(*files.values(), strict=True) if own == status]
            yield (
                ("audio files that are ok", len(paths), "")
                if status == "ok"
                else _listing(f"audio files that are {status}", paths)
            )


def _tags(catalogue: Catalogue, k: int) -> Iterator[Finding]:
    uses = catalogue.tracks_per_term(Settings.terms, np.arange(len(catalogue)))
    kept = uses[uses >= default_min_tracks(catalogue)]
    if catalogue.tags:
        per_tag = np.bincount(catalogue.counts.indices, minlength=len(catalogue.tags))
        lengths = np.diff(catalogue.counts.indptr)[catalogue.tagged()]
        words = np.array([len(key.split()) for key in catalogue.keys]).clip(max=4)
        shares = np.bincount(words, per_tag, minlength=5)[1:] / per_tag.sum()
        yield "distinct tags", len(catalogue.tags), f"{np.mean(per_tag == 1):.0%} are on one track only"
        yield (
            "tags a tagged track, median",
            np.median(lengths),
            f"mean {lengths.mean():.1f}, most {lengths.max():,}",
        )
        yield (
            "share of taggings of one word",
            shares[0],
            "of two: {:.2f}; three: {:.2f}; more: {:.2f}".format(*shares[1:]),
        )
        if catalogue.term_counts("words").nnz > 10:
            factor, beta = heaps_law(catalogue, "words")
            yield "Heaps' exponent", beta, f"distinct words = {factor:.1f} x uses ^ {beta:.2f}"
        yield "terms for the model", len(kept), f"on {default_min_tracks(catalogue)} or more tracks"
    for model in ("aspect", "blend"):
        yield (
            f"GB to train {model} at k={k}",
            training_bytes(model, k, len(catalogue), len(kept), int(kept.sum())) / 1e9,
            "an estimate",
        )
