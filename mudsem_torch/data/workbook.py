"""Workbooks: the sheet whose header fits best."""

import io
import re
import zipfile
from typing import IO

from mudsem_torch.data.cells import HEADER_WITHIN, Cells, Check, Rating, from_rows
from mudsem_torch.data.opening import check_expansion
from mudsem_torch.errors import MudsemError

MOST_EMPTY_CELLS = 20_000_000  # between A1 and a sheet's last row and column, which are all held
_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
_UNCALCULATED = re.compile(rb'(<c r="\w+"(?: s="\d+")?)><f>[^<]*</f><v(?: ?/>|></v>)')


def read_workbook(data: IO[bytes], name: str, rate: Rating, check: Check) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    data = _with_faults_as_text(data, name) if zipfile.is_zipfile(data) else data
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


def _with_faults_as_text(data: IO[bytes], name: str) -> IO[bytes]:
    """calamine reads #DIV/0!, and a formula that was never calculated, as empty: a count of 1."""
    with zipfile.ZipFile(data) as book, zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
        check_expansion(name, data.seek(0, io.SEEK_END), sum(member.file_size for member in book.infolist()))
        for member in book.infolist():
            with book.open(member) as file:
                content = file.read(member.file_size)
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml", member.filename):
                _check_extent(content, name)
                content = _UNCALCULATED.sub(
                    rb'\1 t="str"><v>#UNCALCULATED</v>', content.replace(b' t="e">', b' t="str">')
                )
            copy.writestr(member.filename, content)
    return mended


def _check_extent(sheet: bytes, name: str) -> None:
    if cells := _FILLED.findall(sheet):
        letters, height = (
            max({column for column, _ in cells}, key=lambda column: (len(column), column)),
            int(cells[-1][1]),
        )
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        if width * height - len(cells) > MOST_EMPTY_CELLS:
            raise MudsemError(
                f"{name} has stray cells, as far as column {letters.decode()} and row {height:,}"
            )
