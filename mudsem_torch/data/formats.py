"""Files and data frames to a header and columns of cells, whatever form they were saved in."""

import csv
import io
import json
import re
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path
from types import NoneType
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from mudsem_torch.data.cells import FENCE, Cells, Check, Rating
from mudsem_torch.data.delimited import read_delimited
from mudsem_torch.data.opening import check_expansion, for_arrow, not_text, open_bytes, open_text
from mudsem_torch.data.workbook import read_workbook
from mudsem_torch.errors import MudsemError

PARQUET, JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PACKED = (".zip", ".xz", ".bz2", ".zst", ".7z", ".feather", ".pkl", ".numbers")
NOT_DELIMITED = PARQUET + JSON + WORKBOOKS + PACKED

# Numbers stay as they were typed, so that the id 1e5 is not 100000.0.
_parse_json = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant={"Infinity": "inf", "-Infinity": "-inf"}.get
).decode


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_cells(source: Any, kind: str, rate: Rating, check: Check) -> Cells:
    """Read a path or a data frame. A workbook's path may end in #SHEET."""
    if not isinstance(source, Path):
        try:
            table = pa.table(source)
        except (TypeError, ValueError) as error:
            raise MudsemError(f"expected a path, or a data frame with one type a column: {error}") from None
        check(table.column_names, "the data frame")
        return _from_arrow(table, "the data frame")
    sheet = None
    if not source.exists() and (
        parts := re.fullmatch(rf"(?i)(.*(?:{'|'.join(WORKBOOKS)}))#(.+)", str(source))
    ):
        source, sheet = Path(parts[1]), parts[2]
    name, suffix = str(source), suffix_of(source)
    if suffix in PACKED:
        raise MudsemError(
            f"{name}: {suffix} is not a format of ours. Unpack it, or save it as CSV or Parquet"
        )
    try:
        if suffix in PARQUET and source.is_dir():
            check((table := pyarrow.parquet.read_table(source)).column_names, name)
            return _from_arrow(table, name)
        if suffix in PARQUET:
            with open_bytes(source) as data:
                return _from_parquet(data, name, check)
        if suffix in WORKBOOKS:
            with open_bytes(source) as data:
                return read_workbook(data, name, kind, sheet, rate, check)
        if suffix in JSON:
            with open_text(source) as text:
                return _from_json(text, name, check)
        with ExitStack() as stack:
            cells = read_delimited(stack.enter_context(open_text(source)), name, rate, check)
            weakref.finalize(
                cells.place, stack.pop_all().close
            )  # a later error looks its line up in the file
        return cells
    except UnicodeError:
        raise not_text(source) from None
    except RecursionError:
        raise MudsemError(f"{name} has JSON that is nested too deeply") from None
    except (pa.ArrowException, OSError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise MudsemError(f"{name} cannot be read as a table: {error}") from None


def _from_arrow(table: pa.Table, name: str) -> Cells:
    return Cells(table.column_names, table.columns, lambda row: f"{name}, row {row + 1}", by_program=True)


def _from_parquet(data: IO[bytes], name: str, check: Check) -> Cells:
    with for_arrow(data) as file:
        header, about = pyarrow.parquet.read_schema(file).names, pyarrow.parquet.read_metadata(file)
        ours = [header[at] for at in check(header, name).values()]
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_expansion(name, file.size(), max(unpacked, 4 * about.num_rows * len(header)))
        return _from_arrow(pyarrow.parquet.ParquetFile(file, read_dictionary=ours).read(), name)


def _from_json(file: io.TextIOWrapper, name: str, check: Check) -> Cells:
    """One object a line, or one array of them. Lists within them stay as JSON."""
    unit = "item" if file.read(1000).lstrip().startswith("[") else "line"
    batches = []
    for batch in _records(file, name, unit):
        keys = dict.fromkeys(chain.from_iterable(batch)) or {"": None}
        batches.append(pa.table({key: _as_text([record.get(key) for record in batch]) for key in keys}))
    table = pa.concat_tables(batches or [pa.table({})], promote_options="default")
    check(table.column_names, name)
    return Cells(table.column_names, table.columns, lambda row: f"{name}, {unit} {row + 1}", by_program=True)


def _as_text(values: list[Any]) -> pa.Array:
    if not {str, NoneType}.issuperset(map(type, values)):
        values = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
    return pa.array(values, pa.string())


def _records(file: io.TextIOWrapper, name: str, unit: str) -> Iterator[list[Any]]:
    """In batches. A blank line is an empty record."""
    file.seek(0)
    items, done = iter(_parsed(file.read(), name) if unit == "item" else file), 0
    while batch := list(islice(items, 1 << 14)):
        batch = batch if unit == "item" else _parsed_lines(batch, name, done + 1)
        for number, record in enumerate(batch, done + 1):
            if not isinstance(record, dict):
                raise MudsemError(
                    f"{name}, {unit} {number}: expected a JSON object, not {str(record)[:60]!r}"
                )
        done += len(batch)
        yield batch


def _parsed_lines(lines: list[str], name: str, first: int) -> list[Any]:
    """All at once, as an array, which is twice as fast; or one by one, to find the line at fault."""
    lines = [line if line.strip() and not line.startswith(FENCE) else "{}" for line in lines]
    with suppress(json.JSONDecodeError):  # with a null between lines, no object can run on into the next
        values = _parse_json(f"[{',null,'.join(lines)}]")
        if len(values) == 2 * len(lines) - 1 and not any(values[1::2]):
            return values[::2]
    return [_parsed(line, name, number) for number, line in enumerate(lines, first)]


def _parsed(text: str, name: str, line: int | None = None) -> Any:
    try:
        return _parse_json(text)
    except json.JSONDecodeError as error:
        raise MudsemError(
            f"{name}, line {line or error.lineno}: "
            f"expected one JSON object a line, or one array of them ({error.msg})"
        ) from None
