"""What each picture shows."""

from typing import Any

import numpy as np
import pandas as pd

from viewknit.report import colors, tables
from viewknit.report.charts import Bars, Curve, Dots, Heatmap, Lines, Steps, numbers, text, ticks
from viewknit.report.contrast import effects_against_rest, markers, profiles
from viewknit.report.features import Features
from viewknit.report.groups import Groups, Unavailable
from viewknit.report.survival import Survival
from viewknit.views.selection import largest

MOST_GROUPS = 120
MOST_FEATURES = 40
MOST_STEPS = 1000
# More curves than this cannot be told apart.
MOST_CURVES = 12


def only_largest(shown: int, total: int) -> str:
    return f" Only the {shown:,} largest of {total:,} groups are shown." if shown < total else ""


def p_value(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"


def sizes(groups: Groups) -> Bars:
    shown = groups.largest(MOST_GROUPS)
    note, own = only_largest(len(shown), len(groups)).strip(), colors.group_colors(groups)
    counts, paint = groups.sizes[shown].tolist(), [own[code] for code in shown]
    return Bars("Sizes", note, ticks(groups.names[shown]), counts, paint, groups.noun, "samples")


def weights(model: Any) -> Bars:
    table = tables.weights(model)
    names, note = ticks(table.index), "Each view's share in the fused graph."
    paint = [colors.ACCENT] * len(table)
    return Bars("View weights", note, names, numbers(table["weight"]), paint, "view", "weight")


def _heatmap(
    title: str, note: str, table: pd.DataFrame, scale: str, counts: pd.DataFrame | None = None
) -> Heatmap:
    values = table.to_numpy(float).round(3)
    if counts is None:
        cells = [["" if np.isnan(x) else f"{x:.2f}" for x in row] for row in values.tolist()]
    else:
        cells = [[f"{x:,}" if x else "" for x in row] for row in counts.to_numpy().tolist()]
    reach = float(np.abs(np.nan_to_num(values)).max(initial=0)) or 1.0
    signed = scale == "effect"
    return Heatmap(
        title,
        note,
        ticks(table.index),
        ticks(table.columns),
        numbers(values),
        cells,
        str(table.index.name),
        str(table.columns.name),
        scale,
        colors.SIGNED if signed else colors.SHADES,
        (-reach, reach) if signed else (0, 1),
        show_cells=table.shape[0] <= 24 and table.shape[1] <= 12 and not signed,
    )


def shares(title: str, groups: Groups, table: pd.DataFrame) -> Heatmap:
    """A table with a row of shares for each group."""
    shown = table.iloc[groups.largest(MOST_GROUPS)]
    note = only_largest(len(shown), len(table)).strip()
    return _heatmap(f"{title} by {groups.noun}", note, shown.T, "share")


def agreement(model: Any) -> Heatmap:
    if len(table := tables.agreement(model)) < 2:
        raise Unavailable("one view has no other to agree with")
    note = "How well neighbours in the row's view predict the column's view; 0 is chance."
    return _heatmap("Agreement between views", note, table, "agreement")


def _marker_columns(groups: Groups, table: Features, top: int, against: str) -> tuple[Any, Any]:
    """The largest groups, and the best markers of each."""
    shown = groups.largest(MOST_FEATURES // 2)
    each = min(top, MOST_FEATURES // len(shown))
    found = markers(table, groups.branches, groups.nodes[shown], each, (against,))
    if found.empty:
        raise Unavailable(f"no feature of view {table.view!r} sets a group apart")
    return shown, found["column"].unique()


def features(groups: Groups, table: Features, top: int) -> Heatmap:
    shown, columns = _marker_columns(groups, table, top, "rest")
    values = effects_against_rest(table, groups.branches, groups.nodes[shown], columns)
    names = pd.Index(table.names[columns], name="feature")
    note = only_largest(len(shown), len(groups)).strip()
    effects = pd.DataFrame(values, groups.index[shown], names)
    return _heatmap(f"Features in {text(table.view)}", note, effects, "effect")


def dots(groups: Groups, table: Features, top: int, against: str) -> Dots:
    shown, columns = _marker_columns(groups, table, top, against)
    found = profiles(table, groups.branches, groups.nodes[shown], columns)
    above = found.mean - np.fmin.reduce(found.mean, axis=0)
    shades = above / np.fmax.reduce(above, axis=0).clip(1e-30)
    names = ticks(groups.names[shown]), ticks(table.names[columns])
    title = f"Markers in {text(table.view)}"
    return Dots(title, *names, groups.noun, shades, found.share if table.logged else None)


def confusion(table: pd.DataFrame) -> Heatmap:
    rows, columns = (largest(table.sum(axis=axis).to_numpy(), MOST_GROUPS) for axis in (1, 0))
    counts = table.iloc[rows, columns]
    note = "Shaded by the share of each true label's samples."
    note += only_largest(len(rows), len(table)) or only_largest(len(columns), table.shape[1])
    shaded = counts.div(table.sum(axis=1).iloc[rows], axis=0)
    return _heatmap("Confusion matrix", note, shaded, "share", counts)


def survival(groups: Groups, followed: Survival) -> Steps:
    table, test, curves = followed.curves(groups), followed.log_rank(groups), []
    paint, shown = colors.group_colors(groups), groups.largest(MOST_CURVES)
    for code in shown:
        if len(own := table[table[groups.noun] == groups.names[code]]):
            name = f"{ticks([groups.names[code]])[0]} (n = {own['at_risk'].iloc[0]:,})"
            own = own.iloc[:: -1 - len(own) // MOST_STEPS].iloc[::-1]
            steps = numbers(own["time"]), numbers(own["survival"])
            counts = own["at_risk"].tolist(), own["censored"].tolist()
            curves.append(Curve(name, paint[code], *steps, *counts))
    note = f"{test['events']:,} events in {test['samples']:,} samples."
    if not np.isnan(test["p"]):
        note += f" Log-rank χ² = {test['statistic']:.1f} on {test['df']} df, {p_value(test['p'])}."
    return Steps(
        "Survival", note + only_largest(len(shown), len(groups)), text(followed.unit), curves
    )


def _lines(title: str, note: str, table: pd.DataFrame, mark: int | None = None) -> Lines:
    table = table.iloc[:: 1 + len(table) // MOST_STEPS]
    series = {str(name): numbers(column) for name, column in table.items()}
    return Lines(title, note, table.index.tolist(), str(table.index.name), series, mark)


def k_evidence(model: Any) -> Lines:
    note = "The score is made of the other measures. The dashed rule is the fitted level."
    return _lines("Levels", note, tables.k_evidence(model), model.result().n_clusters)


def curves(model: Any) -> Lines:
    note = "By round or epoch."
    if model.result().converged is False:
        note += " The loop ended before it converged."
    return _lines("Convergence", note, tables.curves(model))
