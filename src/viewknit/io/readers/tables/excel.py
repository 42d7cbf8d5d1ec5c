"""Excel and OpenDocument workbooks: one grid for each sheet."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from functools import reduce
from typing import IO, Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from viewknit.io.readers.source import ReadOptions, Source
from viewknit.io.readers.tables.cell_text import Column
from viewknit.io.readers.tables.grid import Grid
from viewknit.io.readers.tables.layout import HEAD_ROWS, IsId, find_layout
from viewknit.runtime import InputError, check_memory
from viewknit.views.parsing import spelled

_BYTES_PER_CELL = 100


def read_excel(
    source: Source, options: ReadOptions, is_id: IsId, all_text: bool
) -> dict[str, Grid]:
    """The sheets that `source` names, or else the visible ones that hold a table."""
    check_memory(_BYTES_PER_CELL * _declared_cells(source), f"reading {source.path}")
    grids = {}
    with CalamineWorkbook.from_path(source.path) as book:
        sheets = {sheet.name: sheet for sheet in book.sheets_metadata}
        for name in source.pick(sheets, "sheet"):
            if not source.members and sheets[name].visible != SheetVisibleEnum.Visible:
                continue
            merges = source.suffix != ".ods"
            rows = _rows(book.get_sheet_by_name(name, load_merged_cells=merges), merges)
            if len(rows) < 2 and len(sheets) > 1 and not source.members:
                continue
            origin = f"{source.path}:{name}"
            head = [[spelled(cell).strip() for cell in row] for row in rows[:HEAD_ROWS]]
            layout = find_layout(head, origin, options, is_id)
            columns = [
                _column(cells, all_text or at in layout.text)
                for at, cells in enumerate(zip(*rows[layout.start :], strict=True))
            ]
            grid = Grid(origin, layout.names, columns, notes=layout.notes)
            grids[name] = grid.annotated(layout.annotations).without_blanks()
    if not grids:
        raise InputError(f"{source.path} is empty")
    return {source.name: grids.popitem()[1]} if len(sheets) == 1 else grids


def _rows(sheet: CalamineSheet, merges: bool) -> list[list[Any]]:
    """The cells, with a merged one's value in each that it covers, unless it is a title."""
    rows, (above, before) = sheet.to_python(), sheet.start or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        top, left = top - above, left - before
        if 0 <= top < len(rows) and 0 <= left < len(rows[top]):
            stop = min(right - before + 1, len(rows[top])) if left else 1
            for row in rows[top : bottom - above + 1]:
                row[left:stop] = [rows[top][left]] * (stop - left)
    return rows


def _column(cells: Sequence[object], as_text: bool) -> Column:
    if not as_text and all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    return pa.chunked_array([[spelled(cell) for cell in cells]], pa.string())


def _declared_cells(source: Source) -> int:
    """A sheet is loaded as a full rectangle, so one stray far cell can make it enormous."""
    if source.suffix not in (".xlsx", ".xlsm"):
        return 0
    largest = 0
    with zipfile.ZipFile(source.path) as archive:
        for entry in archive.infolist():
            largest = max(largest, entry.file_size // _BYTES_PER_CELL)
            if entry.filename.startswith("xl/worksheets/"):
                with archive.open(entry) as sheet:
                    cells = _area(
                        re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                    )
                    # More cells than bytes: the corner may have a format only, and not be loaded.
                    largest = max(
                        largest, _filled_area(sheet) if cells > entry.file_size else cells
                    )
    return largest


def _filled_area(sheet: IO[bytes]) -> int:
    sheet.seek(0)
    return _area(re.findall(rb'<c\b[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)', sheet.read()))


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    letters = {column for column, _ in cells}
    widths = (reduce(lambda total, letter: 26 * total + letter - 64, name, 0) for name in letters)
    return max(widths, default=0) * max((int(row) for _, row in cells), default=0)
