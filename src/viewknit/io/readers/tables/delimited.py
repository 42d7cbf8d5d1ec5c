"""CSV, TSV, GCT and other delimited text, plain or compressed. Every line is accounted for."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from viewknit.io.readers.source import ReadOptions, Source
from viewknit.io.readers.tables import cell_text
from viewknit.io.readers.tables.grid import Grid
from viewknit.io.readers.tables.layout import COMMENTS, IsId, Layout, find_layout
from viewknit.io.readers.tables.text import Text, open_text
from viewknit.runtime import InputError, check_memory, listed


class _StrayQuote(InputError):
    """A quoted cell has taken in the rows below it."""


def read_delimited(source: Source, options: ReadOptions, is_id: IsId, all_text: bool) -> Grid:
    notes = list[str]()
    try:
        text, head = open_text(source, options.encoding, notes)
        try:
            grid = _read(text, head, options, is_id, all_text)
        except (InputError, pa.ArrowInvalid) as error:
            line = text.unclosed_quote()
            if not (line or isinstance(error, _StrayQuote)):
                raise
            # In a tab-separated file that quotes nothing else, it is a character like any other.
            if text.delimiter != "\t" or 2 * sum('"' in line for line in head) > len(head):
                raise (_stray_quote(text, f"on line {line}") if line else error) from None
            grid = _read(replace(text, quoted=False), head, options, is_id, all_text)
            notes.append(f"{source.path}: a quote is never closed, so quotes are read as text")
    except UnicodeError as error:
        raise InputError(
            f"{source.path} is not {options.encoding or 'UTF-8'} text. Save it as UTF-8, or name "
            "its encoding: Excel on Western Windows writes --encoding cp1252"
        ) from error
    return replace(grid, notes=notes + grid.notes)


def _stray_quote(text: Text, where: str) -> InputError:
    return _StrayQuote(
        f"{text.source.path}: the quote {where} is not closed, so the rows below it would be lost. "
        'Close it, or write it as "" within a quoted cell'
    )


def _read(text: Text, head: list[str], options: ReadOptions, is_id: IsId, all_text: bool) -> Grid:
    origin = str(text.source.path)
    rows, ends = [], [0]
    # A comment is one line, whatever quotes it holds.
    left_open = re.compile(f'{re.escape(text.delimiter)}"[^"]*$').search
    lines = (t.replace('"', "") if t.startswith(COMMENTS) and left_open(t) else t for t in head)
    for row, end in text.rows(lines):
        if end > ends[-1] + 1 and _holds_rows(max(row, key=lambda cell: cell.count("\n")), text):
            raise _stray_quote(text, f"on line {ends[-1] + 1}")
        rows.append([cell.strip() for cell in row])
        ends.append(end)
    if is_gct := len(rows) > 3 and rows[0][:1] in (["#1.2"], ["#1.3"]):
        layout, n_rows = _gct_layout(text)
    else:
        layout = find_layout(rows, origin, options, is_id)
    skip = layout.start if is_gct else ends[layout.start]
    late = (cell for row in rows[-8:] for cell in row[1:2000])
    commas = text.delimiter != "," and any(map(cell_text.needs_decimal_comma, late))
    del rows
    row_bytes = max(1, sum(map(len, head[-8:])) // len(head[-8:]))
    estimated_rows = text.size() // row_bytes
    check_memory(16 * layout.width * estimated_rows, f"reading {origin}")

    ragged = _Ragged(text, layout.width)
    if layout.width > 100 * max(100, estimated_rows):
        columns = _by_rows(text, layout, skip, options, ragged)
    else:
        decimal = options.decimal or ("," if commas else ".")
        columns = _by_columns(text, layout, skip, None if all_text else decimal, row_bytes, ragged)
    grid = Grid(origin, layout.names, columns, True, layout.notes + ragged.notes())
    for at in range(layout.width):
        if grid.holds_text(at) and pc.any(broken := pc.match_substring(columns[at], "\n")).as_py():
            for cell in grid.column(at).filter(broken).to_pylist():
                if _holds_rows(cell, text, layout, at):
                    raise _stray_quote(text, f"before {cell.splitlines()[0][:40]!r}")
    grid = grid.annotated(layout.annotations)
    if not is_gct:
        return grid.without_blanks()
    if len(grid := grid.without_blanks()) != n_rows:
        raise InputError(f"{origin} declares {n_rows:,} rows of data and holds {len(grid):,}")
    samples = (at for at in range(len(grid.columns)) if at not in layout.text)
    return replace(grid.only([0, *samples]), axis="columns")


def _gct_layout(text: Text) -> tuple[Layout, int]:
    """Line 2 counts the features, the samples and, from version 1.3, the annotations of each."""
    rows = ([cell.strip() for cell in row] for row, _ in text.rows(text.lines()))
    _, counts, names = islice(rows, 3)
    n_rows, _, described, describing = [*map(int, " ".join(counts).split()), 1, 0][:4]
    text_columns, annotations = frozenset(range(1 + described)), list(islice(rows, describing))
    layout = Layout(3 + describing, len(names), ["feature", *names[1:]], text_columns)
    return replace(layout, annotations=annotations), n_rows


def _holds_rows(cell: str, text: Text, layout: Layout | None = None, column: int = 0) -> bool:
    """Whether the lines of a cell are rows of the table, and not the lines of a paragraph."""
    first, *later = cell.splitlines() or [""]
    lines = [line.split(text.delimiter) for line in later if line.strip()]
    if layout is None:
        return len(lines) > 8 and len(lines[0]) > 1 and len(set(map(len, lines[:-1]))) == 1
    # Between two stray quotes in one column lie the rest of one row and the start of another.
    ends = [""] * column + first.split(text.delimiter)
    if lines and len(ends) == layout.width and len(lines[-1]) == column + 1:
        lines = [ends, *lines[:-1], lines[-1] + [""] * (layout.width - column - 1)]
    numeric = [at for at in range(layout.width) if at not in layout.text]
    whole = [line for line in lines if len(line) == layout.width]
    if not numeric:  # sentences put a space after a comma
        return 2 * len(whole) > len(lines) and not any(c[:1] == " " for w in whole for c in w[1:])
    return any(any(cell_text.is_number(line[at].strip()) for at in numeric) for line in whole)


class _Ragged:
    """Decides about rows of another width: blank ones and comments pass, and no others."""

    def __init__(self, text: Text, width: int) -> None:
        self.text, self.width = text, width
        self.comments: set[str] = set()
        self.error: InputError | None = None

    def __call__(self, line: str, width: int) -> str:
        if not line.strip(f'{self.text.delimiter}" \t'):
            return "skip"
        if line.startswith(("# ", "##", "!", "```")) or (width == 1 and line.startswith(COMMENTS)):
            self.comments.add(line[:60])
            return "skip"
        self.error = self.error or InputError(
            f"{self.text.source.path}: the row that begins {line[:40]!r} has "
            f"{width} fields where the others have {self.width}"
        )
        return "error"

    def notes(self) -> list[str]:
        skipped = listed(sorted(self.comments), 2)
        return [f"{self.text.source.path}: skipped the comments {skipped}"] if skipped else []


def _by_columns(
    text: Text, layout: Layout, skip: int, decimal: str | None, row_bytes: int, ragged: _Ragged
) -> list[cell_text.Column]:
    """With a `decimal` mark, plain numbers convert as they are parsed; without, all is text."""
    kinds = {
        str(at): pa.float64() if decimal and at not in layout.text else pa.string()
        for at in range(layout.width)
    }
    reading = pyarrow.csv.ReadOptions(
        column_names=list(kinds),
        skip_rows=skip,
        # pyarrow reads UTF-8 natively, with or without a byte-order mark.
        encoding=text.encoding.lower().removesuffix("-sig"),
        # Each column of each block has a fixed cost, so wide rows need large blocks.
        block_size=min(max(1 << 22, 1000 * row_bytes), 1 << 27),
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=text.delimiter,
        quote_char=text.quoted and '"',
        newlines_in_values=not decimal,
        invalid_row_handler=lambda row: ragged(row.text, row.actual_columns),
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=kinds, null_values=cell_text.NO_NUMBER, decimal_point=decimal or "."
    )
    try:
        with text.stream() as stream:
            return list(pyarrow.csv.read_csv(stream, reading, parsing, converting).columns)
    except pa.ArrowInvalid as error:
        if decimal:  # any other cell sends the file through as text
            ragged.error = None
            return _by_columns(text, layout, skip, None, row_bytes, ragged)
        raise ragged.error or (UnicodeError if "invalid UTF8" in str(error) else error) from None


def _by_rows(
    text: Text, layout: Layout, skip: int, options: ReadOptions, ragged: _Ragged
) -> list[cell_text.Column | np.ndarray]:
    """A very wide table as one run of cells, since pyarrow spends kilobytes on each column."""
    rows = []
    for row, _ in text.rows(islice(text.lines(), skip, None)):
        if len(row) == layout.width:
            rows.append(pc.utf8_trim_whitespace(pa.array(row, pa.string())))
        elif ragged(text.delimiter.join(row), len(row)) and ragged.error:
            raise ragged.error
    is_text = np.isin(np.arange(layout.width), list(layout.text))
    block = np.empty((len(rows), layout.width))

    def numeric(row: pa.Array) -> pa.Array:
        return pc.if_else(is_text, None, cell_text.without(row, cell_text.NO_NUMBER))

    plain = False
    with suppress(pa.ArrowInvalid):
        for at, row in enumerate(rows if options.decimal != "," else ()):
            block[at] = numeric(row).cast(pa.float64()).to_numpy(zero_copy_only=False)
        plain = options.decimal != ","
    if not plain:
        for row in rows:
            is_text |= ~cell_text.are_numbers(numeric(row)).fill_null(True).to_numpy(False)
        flat = {"any": pa.chunked_array(map(numeric, rows))}
        parsed = cell_text.parse_numbers(flat, None, options.decimal, str(text.source))
        block = parsed["any"].to_numpy().reshape(block.shape)
    return [
        pa.chunked_array([[row[at].as_py() for row in rows]], pa.string())
        if worded
        else block[:, at]
        for at, worded in enumerate(is_text)
    ]
