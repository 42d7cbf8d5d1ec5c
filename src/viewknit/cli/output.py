"""Results go to stdout; notes, progress and errors to stderr."""

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

#: The words that the user typed, for the record of a run.
command_line: ContextVar[list[str]] = ContextVar("command_line")

# Control characters, and those that reorder or break a line.
_STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Text from a file, or a file's name, must not steer the terminal or forge a line."""
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], str(text))


def print_message(text: str) -> None:
    """One line on stderr."""
    print(printable(text), file=sys.stderr)


def show(text: str = "") -> None:
    print("\n".join(map(printable, text.split("\n"))))


def show_csv(text: str) -> None:
    """Exactly as it is, unless a terminal shows it."""
    show(text.removesuffix("\n")) if sys.stdout.isatty() else sys.stdout.write(text)


def plain(value: Any) -> Any:
    """`value` in JSON's own types; NaN becomes null."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, bool | int | str) else str(value)


def as_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2) + "\n"


def print_json(value: Any) -> None:
    sys.stdout.write(as_json(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns, with numbers to the right."""
    rows = plain(list(rows))
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(header))]
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        parts = zip(line, widths, numeric, strict=True)
        print("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in parts).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}"
    return f"{value:,}" if type(value) is int else printable("" if value is None else value)
