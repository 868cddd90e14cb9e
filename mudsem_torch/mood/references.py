"""Where mood words lie on the circumplex of valence and arousal, from -1 to 1."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mudsem_torch.data.columns import ColumnNames, Schema
from mudsem_torch.data.table import Table
from mudsem_torch.errors import MudsemError

Reference = Mapping[str, Sequence[float]]

# Russell (1980) and Scherer (1984), by second-hand readings of their figures that were not checked against
# the papers. "Anxious" is left out: its reading has a doubtful low arousal.
RUSSELL_SCHERER: Reference = {
    "adventurous": (0.48, 0.92), "afraid": (-0.11, 0.79), "alarmed": (-0.08, 0.89),
    "ambitious": (0.42, 0.65), "amorous": (0.84, -0.14), "amused": (0.55, 0.2), "angry": (-0.41, 0.79),
    "annoyed": (-0.44, 0.66), "apathetic": (-0.2, -0.13),
    "aroused": (0.37, 0.92), "ashamed": (-0.44, -0.49), "astonished": (0.42, 0.89),
    "at ease": (0.77, -0.59), "attentive": (0.48, -0.46), "bellicose": (-0.11, 0.96),
    "bitter": (-0.8, 0.26), "bored": (-0.34, -0.79), "calm": (0.75, -0.66),
    "compassionate": (0.38, -0.92), "conceited": (0.18, 0.65), "confident": (0.5, -0.2),
    "conscientious": (0.31, -0.79), "contemplative": (0.58, -0.59), "contemptuous": (-0.57, 0.65),
    "content": (0.81, -0.56), "convinced": (0.42, 0.42), "courageous": (0.81, 0.59),
    "defiant": (-0.6, 0.72), "dejected": (-0.51, -0.86), "delighted": (0.87, 0.36),
    "depressed": (-0.81, -0.46), "desperate": (-0.8, -0.49), "despondent": (-0.57, -0.43),
    "determined": (0.74, 0.26), "disappointed": (-0.8, -0.03), "discontented": (-0.67, 0.33),
    "disgusted": (-0.67, 0.49), "dissatisfied": (-0.6, -0.17), "distressed": (-0.7, 0.56),
    "distrustful": (-0.47, 0.1), "doubtful": (-0.28, -0.96), "droopy": (-0.32, -0.92),
    "elated": (0.95, 0.28), "embarrassed": (-0.32, -0.59), "enraged": (-0.17, 0.72),
    "enthusiastic": (0.5, 0.32), "envious": (-0.27, 0.82), "excited": (0.69, 0.72),
    "expectant": (0.32, 0.06), "feel guilt": (-0.4, -0.43), "feel well": (0.91, -0.07),
    "feeling superior": (0.32, 0.56), "friendly": (0.76, -0.59), "frustrated": (-0.6, 0.39),
    "glad": (0.94, -0.17), "gloomy": (-0.87, -0.46), "happy": (0.89, 0.16), "hateful": (-0.58, 0.86),
    "hesitant": (-0.31, -0.72), "hopeful": (0.61, -0.3), "hostile": (-0.28, 0.89),
    "impatient": (-0.04, 0.29), "impressed": (0.38, -0.07), "indignant": (-0.24, 0.46),
    "insulted": (-0.74, 0.2), "interested": (0.64, 0.03), "jealous": (-0.08, 0.56),
    "joyous": (0.94, 0.13), "languid": (-0.23, -0.5), "light-hearted": (0.42, 0.29),
    "loathing": (-0.8, 0.43), "longing": (0.22, -0.43), "lusting": (0.22, 0.85),
    "melancholic": (-0.04, -0.66), "miserable": (-0.92, -0.14), "passionate": (0.32, 0.13),
    "peaceful": (0.55, -0.79), "pensive": (0.03, -0.59), "pleased": (0.88, -0.1), "polite": (0.36, -0.66),
    "relaxed": (0.71, -0.66), "reverent": (0.22, -0.96), "sad": (-0.82, -0.4), "satisfied": (0.77, -0.63),
    "self-confident": (0.81, 0.65), "serene": (0.84, -0.5), "serious": (0.22, -0.66),
    "sleepy": (0.02, -0.99), "solemn": (0.81, -0.47), "startled": (-0.91, 0.03),
    "suspicious": (-0.32, 0.26), "taken aback": (-0.4, -0.23), "tense": (-0.02, 0.85),
    "tired": (-0.02, -0.99), "triumphant": (0.64, 0.79), "uncomfortable": (-0.67, -0.36),
    "wavering": (-0.57, -0.69), "worried": (-0.08, -0.33),
}  # fmt: skip
BUILT_IN = {
    "russell": RUSSELL_SCHERER,
    "russell4": {word: RUSSELL_SCHERER[word] for word in ("happy", "calm", "sad", "angry")},
}
_NORMS = Schema("reference", required=(("word",), ("valence",), ("arousal",)), optional=("dominance",))


def read_reference(source: Any) -> Reference:
    """A built-in name, a mapping from words to points, or a table of word, valence, arousal (and dominance).

    Points with no negative value are on a rating scale, such as 1 to 9: their range becomes -1 to 1.
    """
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]
    if isinstance(source, str) and not Path(source).expanduser().is_file():
        raise MudsemError(f"reference must be {', '.join(BUILT_IN)} or the path of a table, not {source!r}")
    if isinstance(source, Mapping):
        source = pa.Table.from_pylist(
            [dict(zip(_NORMS.columns, (word, *point), strict=False)) for word, point in source.items()]
        )
    table = Table(source, _NORMS, ColumnNames())
    columns = [name for name in _NORMS.columns[1:] if name in table]
    points = np.column_stack([table.numbers(name) for name in columns])
    points = points[:, :2] if np.isnan(points[:, 2:]).all() else points
    for row, column in np.argwhere(np.isnan(points)).tolist():
        raise table.error(row, columns[column], "is missing")
    low, high = points.min(), points.max()
    points = points / max(-low, high, 1) if low < 0 else (2 * points - low - high) / ((high - low) or 1)
    return {
        table.ids.values[code]: point for code, point in zip(table.ids.codes, points.tolist(), strict=True)
    }
