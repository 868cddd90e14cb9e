"""One sheet of a workbook, as a table."""

import io
import re
import zipfile
from pathlib import Path
from typing import IO, Any

from mudsem_torch.data.cells import HEADER_WITHIN, Cells, Check, Rating, from_rows
from mudsem_torch.data.opening import check_expansion
from mudsem_torch.errors import MudsemError, check_choice, some

MOST_EMPTY_CELLS = 20_000_000  # between A1 and a sheet's last row and column, which are all held
_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
_UNCALCULATED = re.compile(rb'(<c r="\w+"(?: s="\d+")?)><f>[^<]*</f><v(?: ?/>|></v>)')


def read_workbook(
    data: IO[bytes], name: str, kind: str, chosen: str | None, rate: Rating, check: Check
) -> Cells:
    """The `chosen` sheet; or the one that could be this `kind` of table; or, of several, the one so named."""
    sheets = _sheets(_with_faults_as_text(data, name) if zipfile.is_zipfile(data) else data, name, chosen)
    headers = {
        title: max(
            enumerate(list(map(_text, row)) for row in rows[:HEADER_WITHIN] or [[]]),
            key=lambda line: rate(line[1]),
        )
        for title, rows in sheets.items()
    }
    titles = [title for title, (_, header) in headers.items() if rate(header)[0] == 0]
    if len(titles := [title for title in titles if kind.rstrip("s") in title.lower()] or titles) > 1:
        raise MudsemError(
            f"{name}: the {kind} could be in sheet {some(titles)}. Choose, as in {name}#{titles[0]}"
        )
    title = titles[0] if titles else max(headers, key=lambda title: rate(headers[title][1]))
    at, header = headers[title]
    check(header, f"{name}, sheet {title!r}, row {at + 1}")
    rows = (list(map(_text, row)) for row in sheets[title][at + 1 :])
    return from_rows(header, rows, lambda row: f"{name}, sheet {title!r}, row {at + row + 2}")


def _sheets(data: IO[bytes], name: str, chosen: str | None) -> dict[str, list[list[Any]]]:
    """Those that are not hidden. Cells merged down a column, as pandas merges ids, each get the value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    merges = ".ods" not in Path(name.lower()).suffixes  # calamine cannot read those
    data.seek(0)
    try:
        book, sheets = CalamineWorkbook.from_filelike(data), dict[str, list[list[Any]]]()
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        for title in (
            [check_choice("the sheet", chosen, book.sheet_names)] if chosen else shown or book.sheet_names
        ):
            sheet = book.get_sheet_by_name(title, load_merged_cells=merges)
            rows = sheets[title] = sheet.to_python(False)
            for (top, left), (bottom, right) in (merges and sheet.merged_cell_ranges) or ():
                for row in rows[top + 1 : bottom + 1] if left == right else ():
                    row[left : left + 1] = rows[top][left : left + 1]
    except CalamineError as error:
        raise MudsemError(f"{name} cannot be read as a workbook: {error}") from None
    return sheets or {"": []}


def _text(cell: object) -> str:
    """A spreadsheet keeps 15 digits, so a longer number is no longer the id that was typed."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell)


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
