"""Files and data frames to a header and columns of cells, whatever form they were saved in."""

import csv
import io
import json
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from mudsem_torch.data.cells import HEADER_WITHIN, Cells, Check, Rating, from_rows
from mudsem_torch.data.delimited import read_delimited
from mudsem_torch.data.opening import check_expansion, not_text, open_bytes, open_text
from mudsem_torch.errors import MudsemError

# Numbers stay as they were typed, so that the id 1e5 is not 100000.0.
_parse_json = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def read_cells(source: Any, rate: Rating, check: Check) -> Cells:
    """Read a path or a data frame."""
    if not isinstance(source, Path):
        try:
            table = pa.table(source)
        except (TypeError, ValueError) as error:
            raise MudsemError(f"expected a path, or a data frame with one type a column: {error}") from None
        check(table.column_names, "the data frame")
        return _from_arrow(table, "the data frame")
    name, suffix = str(source), Path(source.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in (".parquet", ".pq"):
            with open_bytes(source) as data:
                return _from_parquet(data, name, check)
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            with open_bytes(source) as data:
                return _from_workbook(data, name, rate, check)
        if suffix in (".jsonl", ".ndjson", ".json"):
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
    except (pa.ArrowException, OSError, csv.Error, zipfile.BadZipFile) as error:
        raise MudsemError(f"{name} cannot be read as a table: {error}") from None


def _from_arrow(table: pa.Table, name: str) -> Cells:
    return Cells(table.column_names, table.columns, lambda row: f"{name}, row {row + 1}")


def _from_parquet(data: IO[bytes], name: str, check: Check) -> Cells:
    header, about = pyarrow.parquet.read_schema(data).names, pyarrow.parquet.read_metadata(data)
    ours = [header[at] for at in check(header, name).values()]
    unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_expansion(name, data.seek(0, io.SEEK_END), max(unpacked, about.num_rows * len(header)))
    return _from_arrow(pyarrow.parquet.ParquetFile(data, read_dictionary=ours).read(), name)


def _from_workbook(data: IO[bytes], name: str, rate: Rating, check: Check) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    if zipfile.is_zipfile(data):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
        check_expansion(name, data.seek(0, io.SEEK_END), unpacked)
    data.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(data)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise MudsemError(f"{name} cannot be read as a workbook: {error}") from None
    candidates = [
        (title, at, [text(cell) for cell in row])
        for title, rows in sheets.items()
        for at, row in enumerate(rows[:HEADER_WITHIN] or [[]])
    ]
    title, at, header = max(candidates, key=lambda candidate: rate(candidate[2]))
    check(header, f"{name}, sheet {title!r}, row {at + 1}")
    rows = ([text(cell) for cell in row] for row in sheets[title][at + 1 :])
    return from_rows(header, rows, lambda row: f"{name}, sheet {title!r}, row {at + row + 2}")


def _from_json(file: io.TextIOWrapper, name: str, check: Check) -> Cells:
    """One object a line, or one array of them. Lists within them stay as JSON."""
    unit = "item" if file.read(1000).lstrip().startswith("[") else "line"
    columns: dict[str, list[str]] = {}
    number = 0
    for number, record in enumerate(_records(file, name, unit), 1):
        if not isinstance(record, dict):
            raise MudsemError(f"{name}, {unit} {number}: expected a JSON object, not {str(record)[:60]!r}")
        for key, value in record.items():
            if len(column := columns.setdefault(key, [])) < number - 1:
                column += [""] * (number - 1 - len(column))
            column.append(value if isinstance(value, str) else "" if value is None else json.dumps(value))
    check(list(columns), name)
    cells = [
        pa.chunked_array([column + [""] * (number - len(column))], pa.string()) for column in columns.values()
    ]
    return Cells(list(columns), cells, lambda row: f"{name}, {unit} {row + 1}")


def _records(file: io.TextIOWrapper, name: str, unit: str) -> Iterator[Any]:
    file.seek(0)
    line = 0
    try:
        if unit == "item":
            yield from _parse_json(file.read())
        for text in file:
            yield _parse_json(text) if text.strip() else {}
            line += 1
    except json.JSONDecodeError as error:
        raise MudsemError(
            f"{name}, line {line + (error.lineno if unit == 'item' else 1)}: "
            f"expected one JSON object a line, or one array of them ({error.msg})"
        ) from None
