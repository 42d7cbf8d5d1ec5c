"""The result of a comparison: its runs, their summary, and the tables made from them."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewknit.evaluate import sheets, typeset
from viewknit.evaluate.metrics import SCORES, ari
from viewknit.evaluate.ranks import Ranking
from viewknit.evaluate.sheets import COSTS, check_measure
from viewknit.evaluate.typeset import Sheet
from viewknit.evaluate.worker import Outcome
from viewknit.io.write import write_csv, write_table
from viewknit.runtime import InputError, replacing

_STYLES = {".txt": typeset.text, ".md": typeset.markdown, ".tex": typeset.latex}
_PICTURES = (".pdf", ".svg", ".png")
BEST_VIEW = " [best view]"


@dataclass(frozen=True)
class Run:
    """`family` names a single-view method of which this run read `view`."""

    dataset: str
    share: float | None
    method: str
    seed: int
    outcome: Outcome
    scores: dict[str, float]
    family: str | None = None
    view: str | None = None


class Comparison:
    """What `compare` found. Printing it shows one table for each data set and share of labels.

    Attributes
    ----------
    runs : DataFrame
        One row for each fit.
    summary : DataFrame
        One row for each data set, share and method. Scores are means over the seeds, beside
        their standard deviations as ``acc_sd`` and so on; time and memory are medians.
        ``stability`` is the mean ARI of a fit with its refit on a resample, and ``agreement`` the
        mean ARI with the other methods' clusters. A single-view method also has a row "[best
        view]", a copy of that with the highest ACC; ``view`` names it.
    agreement : DataFrame
        The mean ARI for each pair of clustering methods.

    Examples
    --------
    >>> import viewknit as vk
    >>> print(vk.compare({"rings": vk.datasets.three_rings()}, ["gmc"], seeds=2).to_text("acc"))
    ACC
    method          rings
    GMC     1.000 ± 0.000
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = list(runs)
        cells = groupby(runs, lambda run: (run.dataset, run.share, run.method))
        self._cells = {key: list(cell) for key, cell in cells}

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each fit."""
        return pd.DataFrame(
            {"dataset": run.dataset, "share": run.share, "method": run.method, "seed": run.seed}
            | {name: run.scores.get(name, np.nan) for name in (*SCORES, "stability")}
            | {name: getattr(run.outcome, name) for name in (*COSTS, "status", "note")}
            for run in self._runs
        )

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """One row for each data set and ordered pair of clustering methods, with their `ari`."""
        rows = []
        done = [k for k, cell in self._cells.items() if cell[-1].outcome.status == "ok"]
        for dataset, keys in groupby((k for k in done if k[1] is None), lambda key: key[0]):
            for first, second in combinations(keys, 2):
                pairs = zip(self._cells[first], self._cells[second], strict=True)
                value = np.mean([ari(a.outcome.labels, b.outcome.labels) for a, b in pairs])
                rows += [
                    (dataset, first[2], second[2], value),
                    (dataset, second[2], first[2], value),
                ]
        return pd.DataFrame(rows, columns=["dataset", "method", "other", "ari"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each data set, share of labels and method."""
        agreement = self.agreement.groupby(["dataset", "method"])["ari"].mean()
        rows = []
        for (*_, family), cells in groupby(self._cells.values(), _family):
            own = [_summary_row(cell, agreement) for cell in cells]
            rows += own
            scored = [row for row in own if row["acc"] >= 0]
            if family and (scored or all(row["status"] != "ok" for row in own)):
                best = max(scored, key=lambda row: row["acc"], default=own[0])
                rows.append(best | {"method": family + BEST_VIEW})
        return pd.DataFrame(rows)

    def _over_sets(self) -> pd.DataFrame:
        """`summary` with best views in place of single ones, which data sets do not share."""
        table = self.summary
        best = table["view"].notna() & table["method"].str.endswith(BEST_VIEW)
        has_best = table["dataset"].isin(table["dataset"][best])
        return table[best | table["view"].isna() | ~has_best]

    def rankings(self, measure: str = "acc") -> dict[float | None, Ranking]:
        """The methods' ranks over the data sets, by share of labels; None is for clustering.

        Only data sets that have the measure count, and only methods that were tried on all of
        those. A fit that failed ranks last. It takes two of each, or there is no entry.

        Returns
        -------
        dict of Ranking

        Raises
        ------
        InputError
            If `measure` is not a known one.
        """
        check_measure(measure)
        found = {}
        for share, rows in self._over_sets().groupby("share", sort=False, dropna=False):
            rows = rows[rows.groupby("dataset")[measure].transform("count") > 0]
            tried = rows.groupby("method")["dataset"].transform("size")
            rows = rows[tried == rows["dataset"].nunique()]
            scores = rows.pivot(index="dataset", columns="method", values=measure)
            if min(scores.shape) > 1:
                # Means of equal scores may differ in their last bits, and must still tie.
                scores = scores.round(12) * (-1 if measure in COSTS else 1)
                found[None if pd.isna(share) else share] = Ranking.of(scores)
        return found

    def sheets(self, measure: str | None = None) -> list[Sheet]:
        """A table for each data set, or one for `measure` across them; then any `rankings`."""
        ranked = measure or "acc"
        ranks = [sheets.ranks(r, ranked, share) for share, r in self.rankings(ranked).items()]
        if measure is None:
            return [*sheets.by_dataset(self.summary, self.agreement), *ranks]
        several = self.summary["dataset"].nunique() > 1
        return [sheets.across(self._over_sets() if several else self.summary, measure), *ranks]

    def plot(self, measure: str | None = None) -> Any:
        """The critical-difference diagram of each of `rankings`.

        Returns
        -------
        matplotlib.figure.Figure

        Raises
        ------
        InputError
            If there are not two methods and two data sets to rank.
        """
        from matplotlib.figure import Figure

        if not (rankings := self.rankings(measure := measure or "acc")):
            raise InputError(f"ranks need two methods and two data sets with a value of {measure}")
        heights = [1.6 + 0.16 * len(ranking.mean_ranks) for ranking in rankings.values()]
        figure = Figure((8, sum(heights)), layout="constrained")
        axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for ax, (share, ranking) in zip(axes, rankings.items(), strict=True):
            ranking.draw(ax, sheets.with_share(f"Mean rank by {sheets.HEADINGS[measure]}", share))
        return figure

    def to_text(self, measure: str | None = None) -> str:
        """Aligned columns for a terminal. `measure` is as in `sheets`."""
        return "\n\n".join(map(typeset.text, self.sheets(measure)))

    def to_markdown(self, measure: str | None = None) -> str:
        """Markdown tables, with the best scores in bold."""
        return "\n\n".join(map(typeset.markdown, self.sheets(measure)))

    def to_latex(self, measure: str | None = None) -> str:
        """LaTeX tables for the package booktabs, with the best scores in bold."""
        return "\n\n".join(map(typeset.latex, self.sheets(measure)))

    def to_csv(self) -> str:
        """`summary`, unrounded."""
        write_csv(text := io.StringIO(), self.summary.to_dict("list"))
        return text.getvalue()

    def save(self, path: str | os.PathLike[str], measure: str | None = None) -> None:
        """Write what the file's ending asks for.

        The tables go to .md, .tex or .txt; `plot` to .pdf, .svg or .png; and `summary` to .csv,
        .tsv, .xlsx or .parquet.

        Raises
        ------
        InputError
            If `measure` is unknown, or a diagram has nothing to rank.
        """
        if style := _STYLES.get(suffix := Path(path).suffix.lower()):
            with replacing(path) as scratch:
                scratch.write_text("\n\n".join(map(style, self.sheets(measure))) + "\n", "utf-8")
        elif suffix in _PICTURES:
            with replacing(path) as scratch:
                self.plot(measure).savefig(scratch, dpi=200)
        else:
            write_table(path, self.summary.to_dict("list"))

    def __repr__(self) -> str:
        return self.to_text()


def _family(cell: list[Run]) -> tuple[Any, ...]:
    return cell[0].dataset, cell[0].share, cell[0].family


def _summary_row(cell: list[Run], agreement: pd.Series) -> dict[str, Any]:
    last = cell[-1]
    good = cell if last.outcome.status == "ok" else []
    row: dict[str, Any] = {"dataset": last.dataset, "share": last.share, "method": last.method}
    scores = pd.DataFrame([run.scores for run in good], columns=[*SCORES, "stability"], dtype=float)
    for name in SCORES:
        row |= {name: scores[name].mean(), f"{name}_sd": scores[name].std()}
    row["stability"] = scores["stability"].mean(skipna=False)
    row["agreement"] = agreement.get((last.dataset, last.method), np.nan)
    for name in COSTS:
        row[name] = pd.Series([getattr(run.outcome, name) for run in good], dtype=float).median()
    outcome = {"n_seeds": len(good), "status": last.outcome.status, "note": last.outcome.note}
    return row | outcome | {"view": last.view}
