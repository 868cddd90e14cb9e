"""Results as a table for people, or as CSV or JSON for programs."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from rich.cells import cell_len

from mudsem_torch.cli.console import printable
from mudsem_torch.data.cells import guard_formulas
from mudsem_torch.errors import MudsemError
from mudsem_torch.files import replacing
from mudsem_torch.records import records, rows_of


def form_of(out: Path | None, form: str | None = None) -> str:
    """Without a `form`, the file's suffix decides."""
    suffix = out.suffix.lower()[1:] if out else ""
    if suffix == "gz" or (
        form is None and suffix not in ("", "txt", "csv", "tsv", "json", "jsonl", "parquet", "npz")
    ):
        raise MudsemError(
            f"cannot write .{suffix}: end --out in .csv, .tsv, .json, .jsonl, .parquet, .npz or .txt"
        )
    return form or suffix


def write_table(table: pa.Table, form: str | None = None, out: Path | None = None) -> None:
    """Write to stdout or to a file, in UTF-8."""
    writers: dict[str, Callable[[pa.Table, TextIO], None]] = {
        "csv": _csv,
        "tsv": partial(_csv, separator="\t"),
        "json": _json,
        "jsonl": lambda table, file: file.writelines(f"{record}\n" for record in _records(table)),
        "npz": _numpy,
        "parquet": lambda table, file: pyarrow.parquet.write_table(table, file.buffer),
    }
    write = writers.get(form_of(out, form), _aligned)
    if out is None:
        write(table, sys.stdout)
        sys.stdout.flush()
        return
    try:
        if out.exists() and not out.is_file():  # a pipe or a device cannot be replaced
            with out.open("w", encoding="utf-8", newline="") as file:
                write(table, file)
            return
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out.resolve()) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write(table, file)
    except OSError as error:
        raise MudsemError(f"{out} cannot be written: {error.strerror}") from None


def _numpy(table: pa.Table, file: TextIO) -> None:
    """The columns of fractions as one matrix, "values", with their "columns"; the others by name."""
    fractions = [at for at, kind in enumerate(table.schema.types) if pa.types.is_floating(kind)]
    arrays = {"columns": np.array([table.column_names[at] for at in fractions], str)}
    arrays["values"] = np.array([table[at].to_numpy() for at in fractions]).T
    for name, column in (
        pair
        for at, pair in enumerate(zip(table.column_names, table.columns, strict=True))
        if at not in fractions
    ):
        arrays[name] = (
            np.array(column.fill_null("").to_pylist(), str)
            if pa.types.is_string(column.type)
            else column.to_numpy()
        )
    np.savez(file.buffer, allow_pickle=False, **arrays)


def _csv(table: pa.Table, file: TextIO, separator: str = ",") -> None:
    def cells(column: pa.Array) -> pa.Array:
        text = column.cast(pa.string()).fill_null("")
        if pa.types.is_integer(column.type):
            return text
        if pa.types.is_floating(
            column.type
        ):  # a whole one keeps its point, so that it is read back as a float
            whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
            return pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text)
        text = guard_formulas(text)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(pc.match_substring_regex(text, f'["{separator}\r\n]'), quoted, text)

    file.write(separator.join(cells(pa.array(table.column_names)).to_pylist()) + "\n")
    for batch in table.to_batches(1 << 14):
        lines = pc.binary_join_element_wise(*map(cells, batch.columns), separator)
        file.writelines(f"{line}\n" for line in lines.to_pylist())


def _json(table: pa.Table, file: TextIO) -> None:
    """One array, with one object a line."""
    file.write("[")
    for number, record in enumerate(_records(table)):
        file.write((",\n" if number else "\n") + record)
    file.write("\n]\n")


def _records(table: pa.Table) -> Iterator[str]:
    return map(json.JSONEncoder(ensure_ascii=False).encode, records(table))


def _aligned(table: pa.Table, file: TextIO) -> None:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:.4f}" if abs(cell) < 10 else f"{cell:.1f}"
        return "" if cell is None else printable(str(cell))

    rows = [[text(cell) for cell in row] for row in [table.column_names, *rows_of(table)]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    on_the_left = [pa.types.is_string(kind) for kind in table.schema.types]
    for row in rows:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (
            cell + gap if left else gap + cell for cell, gap, left in zip(row, gaps, on_the_left, strict=True)
        )
        file.write("  ".join(cells).rstrip() + "\n")
