"""Files of ids or of queries, with a header or without."""

import csv
import re
from collections.abc import Container
from pathlib import Path

from mudsem_torch.data.cells import HEADER_WITHIN, unguard_formula
from mudsem_torch.data.columns import ColumnNames, Schema
from mudsem_torch.data.delimited import SEPARATORS
from mudsem_torch.data.formats import NOT_DELIMITED, suffix_of
from mudsem_torch.data.opening import read_lines
from mudsem_torch.data.table import Table


def read_list(path: Path, column: str, items: Container[str] = ()) -> list[str]:
    """From a table with that column, or from text with one item a line. `items` are no header."""
    schema, names = Schema(column, required=((column,),)), ColumnNames()
    if suffix_of(path) not in NOT_DELIMITED:
        lines = [_unquoted(line) for line in read_lines(path)]
        wide = (re.split(f"[{SEPARATORS}]", line) for line in lines[:HEADER_WITHIN] if line not in items)
        headers = [cells for cells in wide if len(cells) > 1 or cells == lines[:1]]
        if all(names.missing(header, schema) for header in headers):
            return lines
    return list(Table(path, schema, names).ids.at(slice(None)))


def _unquoted(line: str) -> str:
    cells = next(csv.reader([line])) if line[0] == line[-1] == '"' and len(line) < 10_000 else [line]
    return unguard_formula(cells[0] if len(cells) == 1 else line)
