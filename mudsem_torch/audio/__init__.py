"""From a catalogue's audio files to its measures. Imported only when there is audio."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

from mudsem_torch.audio.analyses import DESCRIPTORS, REGIONS
from mudsem_torch.audio.extraction import extract
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.measures import Measures
from mudsem_torch.errors import MudsemError, some

log = logging.getLogger(__name__)


def measure(
    catalogue: Catalogue, regions: Collection[str], descriptors: Sequence[str], device: torch.device
) -> Catalogue:
    """Add the tracks' "audio_status", and some measures of their audio.

    Args:
        regions: any of "timbre" and "rhythm", with a row for each region, and "gaussian", with one a track.
        descriptors: the columns for the measure "features", if it is wanted.
    """
    given, paths = catalogue.measures.get("features"), catalogue.tracks["path"].to_pylist()
    if descriptors and given is not None:  # a table has the features of some tracks
        paths = [None if present else path for path, present in zip(paths, given.present, strict=True)]
    if unknown := [name for name in descriptors if name not in DESCRIPTORS.columns["features"]]:
        problem = f"features such as {some(unknown, 3)} cannot be taken from audio"
        if given is None:
            raise MudsemError(f"the model was trained on a table, whose {problem}. Give a table of features")
        log.warning(
            "%s, so the audio of %s tracks that lack them is not used", problem, f"{sum(map(bool, paths)):,}"
        )
        return catalogue
    wanted = {name: REGIONS.columns[name] for name in regions} | (
        {"features": descriptors} if descriptors else {}
    )
    analyses = [analysis for analysis in (REGIONS, DESCRIPTORS) if analysis.columns.keys() & wanted]
    results = extract(list(filter(None, paths)), [analysis.key for analysis in analyses], device)

    measures = dict(catalogue.measures)
    for name, columns in (pair for analysis in analyses for pair in analysis.columns.items()):
        if name in wanted:
            nothing = np.empty((0, len(columns)), np.float32)
            rows = [results[path].arrays.get(name, nothing) if path else nothing for path in paths]
            whole = Measures(columns, np.cumsum([0, *map(len, rows)]), np.concatenate(rows))
            measures[name] = whole.columns(wanted[name])
    if descriptors and given is not None:
        parts = given.columns(descriptors), measures["features"]
        owners, values = (
            np.concatenate([part.owners for part in parts]),
            np.concatenate([part.values for part in parts]),
        )
        measures["features"] = Measures.of(descriptors, owners, values, len(catalogue))

    if faults := {path: result.status for path, result in results.items() if result.status != "ok"}:
        kinds = ", ".join(f"{count:,} {status}" for status, count in Counter(faults.values()).items())
        log.warning("audio files with faults (%s): %s", kinds, some(faults, 3))
    statuses = pa.array([path and results[path].status for path in paths], pa.string())
    tracks = pa.table(
        dict(zip(catalogue.tracks.column_names, catalogue.tracks.columns, strict=True))
        | {"audio_status": statuses}
    )
    return replace(catalogue, tracks=tracks, measures=measures)
