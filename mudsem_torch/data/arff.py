"""Mulan's multi-label ARFF, such as CAL500: features and tags, with an XML file that lists the tags."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from mudsem_torch.data.building import Source, Taggings
from mudsem_torch.data.measures import NumericRows
from mudsem_torch.data.numeric_table import LARGEST
from mudsem_torch.data.opening import read_bytes, read_text
from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError, some

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|(\S+))\s+(.+)""", re.IGNORECASE)


def read_arff(roots: list[Path]) -> Source:
    """A row's id is its string attribute or its number from 1, after its file's name if need be."""
    files = [file for root in roots for file in (sorted(root.glob("*.arff")) if root.is_dir() else [root])]
    if not files:
        raise MudsemError(f"there is no .arff file in {roots[0]}")
    source = Source([], {}, [])
    for file in files:
        names, kinds, rows = _parse(file)
        labels = _labels(file, names)
        columns = [
            at for at, kind in enumerate(kinds) if re.match(r"numeric|real|integer|\{[-\d.,\s]*\}", kind)
        ]
        values = np.array([_numbers(file, line, (row[at] for at in columns)) for line, row in rows.items()])
        if "string" in kinds:
            tracks = [clean(row[kinds.index("string")]) for row in rows.values()]
        else:
            prefix = f"{file.stem}/" * (len(files) > 1)
            tracks = [f"{prefix}{number}" for number in range(1, len(rows) + 1)]

        numeric = np.array([clean(names[at]) for at in columns], dtype=object)
        is_tag = np.array([names[at] in labels for at in columns], dtype=bool)
        at = np.nonzero(values[:, is_tag] > 0)
        source.taggings.append(Taggings(tracks, list(numeric[is_tag]), at[0], at[1], np.ones(len(at[0]))))
        if not is_tag.all():
            features = NumericRows(list(numeric[~is_tag]), tracks, np.arange(len(tracks)), values[:, ~is_tag])
            source.features.append(features)
    return source


def _parse(file: Path) -> tuple[list[str], list[str], dict[int, list[str]]]:
    """The attributes' names and types, and the cells on each line of data."""
    names, kinds, rows = [], [], {}
    for number, line in enumerate(map(str.strip, read_text(file).splitlines()), 1):
        if attribute := _ATTRIBUTE.match(line):
            names.append((attribute[1] or attribute[2] or attribute[3] or "").replace("\\'", "'"))
            kinds.append(attribute[4].lower())
        elif line and line[0] not in "%@":
            cells = next(
                csv.reader([line.strip("{}")], quotechar="'", escapechar="\\", skipinitialspace=True)
            )
            if line[0] == "{":  # sparse: pairs of a column and its value
                given = dict(cell.partition(" ")[::2] for cell in cells)
                cells = [given.pop(str(at), "0").strip("' ") for at in range(len(names))] + list(given)
            if len(cells) != len(names):
                raise MudsemError(f"{file}, line {number}: {len(cells)} values for {len(names)} attributes")
            rows[number] = cells
    if not rows:
        raise MudsemError(f"{file} has no rows of data")
    return names, kinds, rows


def _numbers(file: Path, line: int, cells: Iterable[str]) -> np.ndarray:
    try:
        numbers = np.array([np.nan if cell.strip() == "?" else float(cell) for cell in cells])
    except ValueError as error:
        raise MudsemError(f"{file}, line {line}: {error}") from None
    if (np.abs(numbers) > LARGEST).any():
        raise MudsemError(f"{file}, line {line}: a value is beyond {LARGEST:g}")
    return numbers


def _labels(file: Path, names: list[str]) -> set[str]:
    lists = (
        [file.with_suffix(".xml")] if file.with_suffix(".xml").exists() else list(file.parent.glob("*.xml"))
    )
    if len(lists) != 1:
        raise MudsemError(f"{file} needs Mulan's list of its labels beside it, as {file.stem}.xml")
    try:
        elements = ElementTree.fromstring(read_bytes(lists[0])).iterfind(".//{*}label")
    except ElementTree.ParseError as error:
        raise MudsemError(f"{lists[0]} cannot be read: {error}") from None
    labels = {element.get("name", "") for element in elements}
    if unknown := sorted(labels - set(names)):
        raise MudsemError(f"{lists[0]} lists labels that {file.name} lacks: {some(unknown)}")
    return labels
