"""The samples as points: where they lie, and the ways to colour them."""

from math import ceil, sqrt
from typing import Any

import numpy as np
import pandas as pd

from viewknit.estimators.labels import labels_in_order
from viewknit.estimators.result import Result
from viewknit.report.charts import Coloring, Places, numbers, text, ticks
from viewknit.report.colors import GREY, SPECTRUM, color_of, group_colors, matching_colors
from viewknit.report.features import feature_values, find_feature
from viewknit.report.groups import NO_LABEL, Groups, needed
from viewknit.report.layout import map_positions
from viewknit.runtime import InputError
from viewknit.views import Views
from viewknit.views.parsing import as_text
from viewknit.views.selection import largest

MOST_LEVELS = 120
# Whole numbers with more values than this are a quantity, and with fewer they are codes.
FEW_NUMBERS = 12
# Sections are scaled to a side of 1, and tiled this far apart.
SECTION_STEP = 1.15


def shuffled(rows: np.ndarray) -> np.ndarray:
    """So that no group is painted over the others."""
    return np.random.default_rng(0).permutation(rows)


def graph_places(result: Result, rows: np.ndarray) -> Places:
    order = np.argsort(rows)
    x, y = map_positions(result, rows[order])[np.argsort(order)].round(2).T
    source = "the method's own space" if result.graph is None else "the fused graph"
    note = f"Neighbours in {source} lie close. Distances between islands mean little."
    return Places("neighbours", note, x.tolist(), y.tolist(), [])


def section_places(result: Result, rows: np.ndarray) -> Places:
    """The samples at their first two coordinates, with the batches side by side."""
    points = needed(result.positions, "positions")[rows, :2].astype(float)
    codes = np.zeros(len(rows), int) if result.batch is None else result.batch[rows]
    sections, captions = np.unique(codes), []
    side = max(np.ptp(points[codes == code], axis=0).max() for code in sections) or 1.0
    for at, code in enumerate(sections):
        own, (down, across) = points[codes == code], divmod(at, ceil(sqrt(len(sections))))
        corner = np.array([across, -down]) * SECTION_STEP
        middle = (own.min(axis=0) + own.max(axis=0)) / 2
        points[codes == code] = own = (own - middle) / side + corner
        if result.batch_names is not None and len(sections) > 1:
            name = ticks([result.batch_names[code]])[0]
            captions.append((name, float(corner[0]), float(own[:, 1].max() + 0.02)))
    note = "Each sample at its position" + (", one section for each batch." if captions else ".")
    x, y = points.round(4).T.tolist()
    return Places("positions", note, x, y, captions)


def by_group(groups: Groups, rows: np.ndarray) -> Coloring:
    return _levels(groups.noun, groups.codes[rows], groups.names, group_colors(groups), NO_LABEL)


def by_number(name: str, values: np.ndarray) -> Coloring:
    return Coloring(name, numbers(values), SPECTRUM)


def by_confidence(groups: Groups, rows: np.ndarray) -> Coloring:
    """A label that was given is no prediction, and has none."""
    confidence = needed(groups.result.confidence, "confidence")[rows].astype(float).round(3)
    predicted = ~groups.given[rows] & (groups.codes[rows] >= 0)
    return by_number("confidence", np.where(predicted, confidence, np.nan))


def by_feature(result: Result, views: Views, name: str, rows: np.ndarray) -> Coloring:
    if (place := find_feature(views, name)) is None:
        raise InputError(f"no table has a feature {name!r}")
    order = np.argsort(rows)
    values, logged = feature_values(result, views, place, rows[order])
    return by_number(text(name) + ", log(1 + x)" * logged, values[np.argsort(order)])


def by_column(groups: Groups, name: str, values: Any, rows: np.ndarray) -> Coloring:
    """Floats are always a quantity, so that a gene with a few small counts is one too."""
    column = labels_in_order(values, groups.result)
    if not (column.dtype.kind in "mMb" or isinstance(column.dtype, pd.CategoricalDtype)):
        quantity = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
        measured = pd.api.types.infer_dtype(column) == "floating" or (quantity.dropna() % 1).any()
        if quantity.count() == column.count() and (measured or quantity.nunique() > FEW_NUMBERS):
            return by_number(text(name), quantity.to_numpy()[rows])
    codes, levels = pd.factorize(column, sort=True)
    names = as_text(pd.Series(list(levels), dtype=object)).tolist()
    return by_category(groups, text(name), codes, names, rows, groups.result.classes is not None)


def by_category(
    groups: Groups, name: str, codes: np.ndarray, levels: Any, rows: np.ndarray, matched: bool
) -> Coloring:
    """The most common levels. If `matched`, each takes the colour of its own group."""
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    kept = largest(counts, MOST_LEVELS)
    codes, names = pd.Index(kept).get_indexer(codes), [levels[at] for at in kept]
    colors = [color_of(at) for at in range(len(kept))]
    if matched and names:
        colors = matching_colors(groups, names, codes)
    rest = "(unknown)" if len(kept) == len(levels) else "(other or unknown)"
    return _levels(name, codes[rows], names, colors, rest)


def _levels(name: str, codes: np.ndarray, levels: Any, colors: list[str], rest: str) -> Coloring:
    names = [text(level) for level in levels]
    if (codes < 0).any():
        names, colors = [*names, rest], [*colors, GREY]
    return Coloring(name, (codes % len(names)).tolist(), colors, names)
