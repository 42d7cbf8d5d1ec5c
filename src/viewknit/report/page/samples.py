"""The samples on the page: the map, the index for searching, and the lists of doubtful ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from viewknit.report import maps, tables
from viewknit.report.charts import Coloring, Places, text
from viewknit.report.groups import Groups, sample_rows
from viewknit.report.layout import MAP_POINTS
from viewknit.report.page.packing import LONGEST_CELL, if_any
from viewknit.report.truth import Truth
from viewknit.views import Views

MOST_LISTED = 200
# Samples that are not on the map can be searched for while their ids take no more characters.
MOST_ID_CHARACTERS = 2_000_000


def sample_lists(model: Any, groups: Groups) -> dict[str, pd.DataFrame]:
    makers = {"novel": tables.novel, "suspects": tables.suspects, "uncertain": tables.uncertain}
    if groups.result.classes is not None:
        makers["to_label"] = tables.to_label
    if groups.result.classes is None and groups.result.n_clusters == 1:
        del makers["uncertain"]
    found = {name: if_any(make, model) for name, make in makers.items()}
    return {name: frame for name, frame in found.items() if frame is not None and len(frame)}


def map_rows(groups: Groups, lists: Mapping[str, pd.DataFrame]) -> np.ndarray:
    """A sample, with all that are listed, so that each can be found on the map."""
    rows = sample_rows(groups.result, MAP_POINTS)
    if lists and len(rows) == MAP_POINTS:
        named = np.concatenate([frame.index[:MOST_LISTED] for frame in lists.values()])
        rows = np.union1d(rows, np.flatnonzero(groups.ids(slice(None)).isin(named)))
    return maps.shuffled(rows[~groups.result.unplaced[rows]])


def places(groups: Groups, rows: np.ndarray) -> list[Places]:
    tissue = if_any(maps.section_places, groups.result, rows)
    return [*([tissue] if tissue else []), maps.graph_places(groups.result, rows)]


def index(groups: Groups, rows: np.ndarray) -> dict[str, Any]:
    """The samples of the map, and then all others if they fit."""
    result, ids = groups.result, [text(id_, LONGEST_CELL) for id_ in groups.ids(rows)]
    if len(result) * (1 + np.mean(list(map(len, ids)))) <= MOST_ID_CHARACTERS:
        others = np.setdiff1d(np.arange(len(result)), rows)
        rows = np.r_[rows, others]
        ids = ids + [text(id_, LONGEST_CELL) for id_ in groups.ids(others)]
    return {
        "heading": groups.ids([]).name,
        "ids": ids,
        "leaves": groups.branches.leaves[rows].tolist(),
        "given": None if result.given is None else result.given[rows].astype(int).tolist(),
    }


def colorings(
    groups: Groups, views: Views, rows: np.ndarray, truth: Truth | None, color: Mapping[str, Any]
) -> list[Coloring]:
    """All but that by group, which follows the level. A value that is text names a feature."""
    result, found = groups.result, []
    if result.confidence is not None and result.n_clusters != 1:
        found.append(maps.by_confidence(groups, rows))
    if result.novelty is not None:
        found.append(maps.by_number("novelty", result.novelty[rows].astype(float).round(3)))
    if result.doubt is not None:
        doubt = np.where(groups.given[rows], result.doubt[rows].astype(float).round(3), np.nan)
        found.append(maps.by_number("doubt", doubt))
    if result.batch is not None:
        found.append(
            maps.by_category(groups, "batch", result.batch, result.batch_names, rows, False)
        )
    if truth is not None:
        codes, levels = truth.labels.codes.astype(int), truth.labels.categories
        found.append(maps.by_category(groups, "truth", codes, levels, rows, True))
    for name, values in color.items():
        if isinstance(values, str):
            found.append(maps.by_feature(result, views, values, rows))
        else:
            found.append(maps.by_column(groups, name, values, rows))
    return found
