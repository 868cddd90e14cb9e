"""Dense float64 code written from the equations, and small inputs, for the tests to compare with."""

import numpy as np
import pyarrow as pa

import mudsem_torch as ms


def awkward_counts(rows=40, columns=700, seed=0):
    """With empty rows and columns, rows of each length from 1 to 5, and a row longer than two segments."""
    random = np.random.default_rng(seed)
    counts = random.integers(1, 9, (rows, columns)) * (random.random((rows, columns)) < 0.02)
    counts[[0, 7, -1]] = 0
    for length in range(1, 6):
        counts[length] = 0
        counts[length, 1 : length + 1] = length
    counts[8] = random.integers(1, 9, columns)
    counts[:, [0, -1]] = 0
    return counts.astype(np.float64)


def distributions(shape, axis, seed):
    values = np.random.default_rng(seed).random(shape) + 0.01
    return values / values.sum(axis, keepdims=True)


def em_statistics(counts, aspect_given_track, word_given_aspect, beta=1.0):
    """Levy's Eq. 2.10 with the whole (tracks, words, k) posterior, and its sums by track and by word."""
    joint = (aspect_given_track[:, None, :] * word_given_aspect[None, :, :]) ** beta
    shared = counts[:, :, None] * joint / joint.sum(2, keepdims=True)
    return shared.sum(1), shared.sum(0)


def normalised(values, axis):
    values = values + 1e-10
    return values / values.sum(axis, keepdims=True)


def catalogue_of(tagged, **details):
    """From {track: "tag, tag"} or {track: {tag: count}}, and any of artist={track: name}, genre=..."""
    rows = [
        {"track": track, "tag": tag, "count": count}
        for track, tags in tagged.items()
        for tag, count in (tags if isinstance(tags, dict) else dict.fromkeys(tags.split(", "), 1)).items()
    ]
    columns = {name: [values.get(track) for track in tagged] for name, values in details.items()}
    return ms.read_catalogue(
        tags=pa.Table.from_pylist(rows), tracks=pa.table({"track": list(tagged), **columns})
    )


def contents(catalogue):
    """{track: {tag: count}}"""
    dense = catalogue.counts.toarray()
    return {
        track: {catalogue.tags[tag]: float(row[tag]) for tag in np.flatnonzero(row)}
        for track, row in zip(catalogue.tracks["track"].to_pylist(), dense, strict=True)
    }


def two_scenes():
    """Twelve jazz and twelve metal tracks, one that has only a tag of its own, and one with none."""
    jazz, metal = ["jazz", "piano", "cool jazz", "saxophone"], ["metal", "guitar", "death metal", "growls"]
    tagged = {
        f"{name}{number:02}": ", ".join(tag for at, tag in enumerate(tags) if at != number % 4)
        for name, tags in (("j", jazz), ("m", metal))
        for number in range(12)
    }
    artists = {track: f"{track[0]}-artist {int(track[1:]) // 3}" for track in tagged}
    return catalogue_of(tagged | {"rare": "zither", "silent": ""}, artist=artists)
