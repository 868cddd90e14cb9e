"""Putting new and changed tracks into a catalogue."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.measures import Measures


def merge(old: Catalogue, new: Catalogue) -> tuple[Catalogue, np.ndarray, np.ndarray]:
    """What `new` gives of a track (its tags, a detail, its sound) takes the place of that; the rest stays.

    Also returns each track's row in `old` and in `new`, or -1.
    """
    ids = pa.chunked_array([*old.tracks["track"].chunks, *new.tracks["track"].chunks]).unique().sort()
    in_old, in_new = (pc.index_in(ids, part.tracks["track"]).fill_null(-1).to_numpy() for part in (old, new))

    def rows(given: np.ndarray) -> np.ndarray:
        """Into the old rows with the new below them."""
        return np.where((in_old < 0) | np.append(given, False)[in_new], len(old) + in_new, in_old)

    def column(catalogue: Catalogue, name: str) -> pa.Array:
        known = name in catalogue.tracks.column_names
        return catalogue.tracks[name].combine_chunks() if known else pa.nulls(len(catalogue), pa.string())

    def has(name: str) -> np.ndarray:
        return column(new, name).is_valid().to_numpy(zero_copy_only=False)

    had_sound = np.zeros(len(new), bool)
    had_sound[in_new[(in_new >= 0) & np.append(old.heard(), False)[in_old]]] = True
    new_audio = has("path") & (
        new.heard() | ~had_sound | ~has("audio_status")
    )  # a bad file replaces no good one
    details = {
        name: pa.concat_arrays([column(old, name), column(new, name)]).take(
            rows(new_audio if name in ("path", "audio_status") else has(name))
        )
        for name in dict.fromkeys(old.tracks.column_names + new.tracks.column_names)
    }
    spellings = dict(
        sorted(
            (dict(zip(new.keys, new.tags, strict=True)) | dict(zip(old.keys, old.tags, strict=True))).items()
        )
    )
    numbers = {key: number for number, key in enumerate(spellings)}
    counts = sparse.vstack([_renumbered(part, numbers) for part in (old, new)], "csr")[rows(new.tagged())]

    measures = {}
    for name, known in old.measures.items():
        given = new.measures[name].columns(known.names, name) if name in new.measures else None
        given = given or Measures(known.names, np.zeros(len(new) + 1, int), known.values[:0])
        both = Measures(
            known.names,
            np.r_[known.offsets, known.offsets[-1] + given.offsets[1:]],
            np.r_[known.values, given.values],
        )
        measures[name] = both.select(rows(given.present))
    merged = Catalogue(pa.table(details), list(spellings.values()), counts, old.generated, measures)
    return merged.without_unused_tags(), in_old, in_new


def _renumbered(catalogue: Catalogue, numbers: dict[str, int]) -> sparse.csr_array:
    counts, columns = catalogue.counts, np.array([numbers[key] for key in catalogue.keys], np.int32)
    return sparse.csr_array(
        (counts.data, columns[counts.indices], counts.indptr), (len(catalogue), len(numbers))
    )
