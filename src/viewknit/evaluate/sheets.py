"""A comparison's summary, arranged as the tables that a paper prints."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from viewknit.evaluate.metrics import SCORES
from viewknit.evaluate.ranks import Ranking
from viewknit.evaluate.typeset import Cell, Sheet
from viewknit.runtime import InputError, listed

WITHOUT_LABELS = {"stability": "stability", "agreement": "agreement"}
COSTS = {"seconds": "seconds", "peak_mb": "peak MB"}
HEADINGS = SCORES | WITHOUT_LABELS | COSTS


def check_measure(measure: str | None) -> None:
    if measure is not None and measure not in HEADINGS:
        raise InputError(f"there is no measure {measure!r}; try {listed(HEADINGS, 9)}")


def with_share(title: str, share: float | None) -> str:
    return title if share is None or np.isnan(share) else f"{title}, {100 * share:g}% labelled"


def _groups(summary: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for (dataset, share), rows in summary.groupby(["dataset", "share"], sort=False, dropna=False):
        yield with_share(dataset, share), rows


def by_dataset(summary: pd.DataFrame, agreement: pd.DataFrame) -> Iterator[Sheet]:
    """Every measure on each data set; without labels, also the agreement of each pair."""
    for title, rows in _groups(summary):
        done = rows["status"] == "ok"
        labelled = rows["acc"].notna().any() or not done.any()
        stable = {"stability": "stability"} if rows["stability"].notna().any() else {}
        names = (SCORES | stable if labelled else stable | {"agreement": "agreement"}) | COSTS
        columns = {heading: _column(rows, name) for name, heading in names.items()}
        yield Sheet(title, list(rows["method"]), columns, _notes(rows))
        if not labelled and done.sum() > 1:
            yield _pairs(agreement, title, list(rows["method"][done]))


def across(summary: pd.DataFrame, measure: str) -> Sheet:
    """One measure, with a column for each data set."""
    methods, columns, notes = list(summary["method"].unique()), {}, []
    for title, rows in _groups(summary):
        cells = dict(zip(rows["method"], _column(rows, measure), strict=True))
        columns[title] = [cells.get(method, Cell("")) for method in methods]
        notes += [f"{title}: {note}" for note in _notes(rows)]
    return Sheet(HEADINGS[measure], methods, columns, notes)


def ranks(ranking: Ranking, measure: str, share: float | None) -> Sheet:
    """Mean ranks. The tests are in the title, which LaTeX makes the caption."""
    means, against_best = ranking.mean_ranks, ranking.pairs.iloc[1:, 0]
    title = with_share(f"Ranks by {HEADINGS[measure]} on {len(ranking.ranks)} data sets", share)
    columns = {
        "mean rank": [Cell(f"{rank:.2f}", rank == means.min()) for rank in means],
        "p against the first": [Cell(""), *(Cell(f"{p:.2g}") for p in against_best)],
    }
    return Sheet(f"{title}. {ranking.verdict}", list(means.index), columns, [])


def _pairs(agreement: pd.DataFrame, dataset: str, methods: list[str]) -> Sheet:
    values = agreement.set_index(["dataset", "method", "other"])["ari"].to_dict()
    columns = {
        str(number): [Cell(f"{values.get((dataset, a, b), 1):.2f}") for a in methods]
        for number, b in enumerate(methods, 1)
    }
    rows = [f"{number} {method}" for number, method in enumerate(methods, 1)]
    return Sheet(f"{dataset}: ARI between methods", rows, columns, [])


def _column(rows: pd.DataFrame, name: str) -> list[Cell]:
    digits, values = {"seconds": 2, "peak_mb": 0}.get(name, 3), rows[name]
    best = values.round(digits) == values.round(digits).max()
    spreads = rows.get(f"{name}_sd", values * np.nan)
    cells = []
    for status, value, spread, top in zip(rows["status"], values, spreads, best, strict=True):
        text = "" if np.isnan(value) else f"{value:.{digits}f}"
        text += "" if np.isnan(spread) else f" ± {spread:.{digits}f}"
        cells.append(Cell(text if status == "ok" else status, top and name not in COSTS))
    return cells


def _notes(rows: pd.DataFrame) -> list[str]:
    noted = rows.loc[rows["note"] != "", ["method", "status", "note"]].to_numpy()
    return [f"{name} {'warned' if how == 'ok' else how}: {note}" for name, how, note in noted]
