"""The tree, and what the page shows of each branch apart from its markers."""

from typing import Any

import numpy as np

from viewknit.report.charts import numbers, text, ticks
from viewknit.report.colors import branch_colors
from viewknit.report.groups import Groups, needed
from viewknit.report.page.packing import if_any
from viewknit.report.separation import view_shares
from viewknit.report.truth import Truth
from viewknit.views.selection import largest

MOST_COLUMNS, MOST_NOTABLE = 120, 6


def outline(groups: Groups) -> dict[str, Any]:
    result, tree = groups.result, groups.branches
    return {
        "noun": groups.noun,
        "names": None if result.classes is None else [text(name) for name in groups.names],
        "leaves": tree.n_leaves,
        "children": tree.children.tolist(),
        "sizes": tree.sizes.tolist(),
        "colors": branch_colors(groups),
        "support": None if result.split_support is None else numbers(result.split_support),
        "samples": len(result),
        "opening": len(groups),
        "fitted": len(groups) if result.linkage is None else result.n_clusters,
        "notable": notable_levels(groups),
    }


def notable_levels(groups: Groups) -> list[int]:
    """The fitted level, the one asked for, and the best others. Old models score every level."""
    result = groups.result
    if result.linkage is None:
        return [len(groups)]
    # Where there are no groups, no level is better than another.
    evidence = (result.n_clusters != 1 and result.k_evidence) or {"k": [], "score": []}
    best = np.array(evidence["k"], int)[np.argsort(evidence["score"])[::-1][:MOST_NOTABLE]]
    levels = {len(groups), needed(result.n_clusters, "clusters"), *best.tolist()}
    return sorted(k for k in levels if k <= groups.branches.n_leaves)


def by_branch(groups: Groups, truth: Truth | None) -> dict[str, Any]:
    """Tables with a row for each branch."""
    result, tree, found = groups.result, groups.branches, {}
    if len(result.view_names) > 1:
        shares = if_any(view_shares, result, tree, np.arange(len(tree)))
        if shares is not None:
            found["views"] = {"columns": ticks(result.view_names), "rows": numbers(shares.round(3))}
    if result.batch is not None and result.batch_names is not None:
        found["batches"] = _counts(groups, result.batch, result.batch_names)
    if truth is not None and truth.scored.any():
        codes = np.where(truth.scored, truth.labels.codes, -1)
        found["truth"] = _counts(groups, codes, truth.labels.categories)
    return found


def _counts(groups: Groups, codes: np.ndarray, names: Any) -> dict[str, Any]:
    """Of the most common codes, with the others together."""
    totals = np.bincount(codes[codes >= 0], minlength=len(names))
    kept = largest(totals, min(MOST_COLUMNS, int(np.count_nonzero(totals))))
    places = np.full(len(names), len(kept))
    places[kept] = np.arange(len(kept))
    columns = ticks(names[at] for at in kept) + ["(other)"] * int(totals[kept].sum() < totals.sum())
    codes = np.r_[places, -1][codes]
    rows = groups.branches.counts(codes, len(columns)).toarray()
    totals = np.bincount(codes[codes >= 0], minlength=len(columns))
    return {"columns": columns, "rows": rows.tolist(), "totals": totals.tolist()}
