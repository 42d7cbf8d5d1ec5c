"""Write a table of results, atomically and so that its text stays text in a spreadsheet."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from viewknit.io.readers.contents import FORMULA
from viewknit.runtime import InputError, replacing

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767

_NEEDS_GUARD = re.compile(rf"(?!-\d+(\.\d+)?\Z){FORMULA}").match


def check_table_path(path: Path, n_rows: int = 0) -> None:
    """Refuse what `write_table` would, so that it can be done before the work."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a table's name must end in one of {', '.join(SUFFIXES)}")
    if path.suffix.lower() == ".xlsx" and n_rows > EXCEL_ROWS:
        raise InputError(
            f"{n_rows:,} rows do not fit in Excel, which holds {EXCEL_ROWS:,}; use CSV"
        )


def write_table(path: str | os.PathLike[str], columns: Mapping[str, Any]) -> None:
    """Write `columns` in the format of the path's ending. None and NaN become empty cells."""
    path = Path(path)
    cells = {name: _cells(values) for name, values in columns.items()}
    check_table_path(path, max(map(len, cells.values())))
    write = {".xlsx": _excel, ".parquet": _parquet}.get(path.suffix.lower(), _delimited)
    with replacing(path) as scratch:
        write(scratch, cells)


def write_matrix(path: Path, heading: str, ids: Any, columns: Mapping[str, np.ndarray]) -> None:
    """A CSV file of ids and many numbers. Arrow formats those far faster than Python does."""
    import pyarrow as pa
    import pyarrow.csv

    table = pa.table({heading: [str(_guarded(cell)) for cell in _cells(ids)], **columns})
    with replacing(path) as scratch:
        pyarrow.csv.write_csv(table, scratch)


def _cells(values: Any) -> list[Any]:
    """Python's own values, with None for NaN."""
    cells = values.tolist() if hasattr(values, "tolist") else list(values)
    if any(issubclass(kind, np.generic) for kind in set(map(type, cells))):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    return [cell if cell == cell else None for cell in cells]


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD(cell) else cell


def _texts(cells: Mapping[str, list[Any]]) -> list[str]:
    return [cell for column in cells.values() for cell in column if isinstance(cell, str)]


def write_csv(file: TextIO, columns: Mapping[str, Any]) -> None:
    cells = {name: _cells(values) for name, values in columns.items()}
    _write_rows(file, cells, _texts(cells), ",")


def _write_rows(file: TextIO, cells: dict[str, list[Any]], texts: list[str], mark: str) -> None:
    # In some countries Excel splits at semicolons, which could lay bare a formula after one.
    quoting = csv.QUOTE_NONNUMERIC if re.search("[;\t\r|]", "".join(texts)) else csv.QUOTE_MINIMAL
    writer = csv.writer(file, delimiter=mark, lineterminator="\n", quoting=quoting)  # type: ignore[arg-type]
    writer.writerow(map(_guarded, cells))
    rows = zip(*cells.values(), strict=True)
    writer.writerows(
        (map(_guarded, row) for row in rows) if any(map(_NEEDS_GUARD, texts)) else rows
    )


def _delimited(path: Path, cells: dict[str, list[Any]]) -> None:
    texts = _texts(cells)
    # Excel reads UTF-8 only after a byte-order mark.
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as file:
        _write_rows(file, cells, texts, "\t" if path.suffix.lower() == ".tsv" else ",")


def _excel(path: Path, cells: dict[str, list[Any]]) -> None:
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet("labels")
            sheet.freeze_panes(1, 0)
            for row, values in enumerate([cells, *zip(*cells.values(), strict=True)]):
                for column, cell in enumerate(values):
                    if isinstance(cell, str) and len(cell) > EXCEL_CHARACTERS:
                        raise InputError(f"{cell[:20]!r}... is too long for an Excel cell; use CSV")
                    if isinstance(cell, str):
                        sheet.write_string(row, column, cell)
                    elif cell is not None:
                        sheet.write(row, column, cell)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _parquet(path: Path, cells: dict[str, list[Any]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    pyarrow.parquet.write_table(pa.table(cells), path)
