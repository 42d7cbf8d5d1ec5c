"""The kinds of picture, as plain data that both the page and Matplotlib draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viewknit.report.colors import ACCENT
from viewknit.views.parsing import spelled

LONGEST_TEXT, LONGEST_TICK = 60, 28


def text(value: Any, most: int = LONGEST_TEXT) -> str:
    """`value` on one line, with the middle cut out if it is long."""
    line = " ".join(spelled(value).split())
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - most // 2 :]}"


def ticks(names: Any) -> list[str]:
    return [text(name, LONGEST_TICK) for name in names]


def numbers(values: Any) -> list[Any]:
    """Nested lists with five significant digits, and None for what is not finite."""
    array = np.asarray(values, float)
    if array.ndim > 1:
        return [numbers(row) for row in array]
    pairs = zip(array.tolist(), np.isfinite(array).tolist(), strict=True)
    return [float(f"{value:.5g}") if finite else None for value, finite in pairs]


@dataclass(frozen=True)
class Coloring:
    """`values` index `levels` and `colors`; or, without levels, `colors` are a scale for them."""

    name: str
    values: list[Any]
    colors: list[str]
    levels: list[str] | None = None


@dataclass(frozen=True)
class Places:
    """Where the samples of a map lie. `captions` name its sections, each at an x and a y."""

    name: str
    note: str
    x: list[float]
    y: list[float]
    captions: list[tuple[str, float, float]]


@dataclass(frozen=True)
class Bars:
    title: str
    note: str
    names: list[str]
    values: list[float]
    colors: list[str]
    name_axis: str
    value_axis: str


@dataclass(frozen=True)
class Heatmap:
    """`values` set the shade, between `limits`. `cells` are the text for each cell."""

    title: str
    note: str
    rows: list[str]
    columns: list[str]
    values: list[list[float | None]]
    cells: list[list[str]]
    row_axis: str
    column_axis: str
    scale_axis: str
    colors: list[str]
    limits: tuple[float, float]
    show_cells: bool


@dataclass(frozen=True)
class Lines:
    """A panel for each of `series`, with a rule at x = `mark`."""

    title: str
    note: str
    x: list[int]
    x_axis: str
    series: dict[str, list[float | None]]
    mark: int | None = None
    color: str = ACCENT


@dataclass(frozen=True)
class Dots:
    """A dot for each group and feature: `shades` from 0 to 1, and any `shares` as areas."""

    title: str
    rows: list[str]
    columns: list[str]
    row_axis: str
    shades: np.ndarray
    shares: np.ndarray | None


@dataclass(frozen=True)
class Curve:
    """A survival curve, which has a tick wherever a sample was `censored`."""

    name: str
    color: str
    time: list[float]
    survival: list[float]
    at_risk: list[int]
    censored: list[int]


@dataclass(frozen=True)
class Steps:
    title: str
    note: str
    x_axis: str
    curves: list[Curve]
