"""``viewknit inspect``."""

from typing import TYPE_CHECKING, Annotated, Any

from viewknit.cli import output
from viewknit.cli.options import (
    DATA,
    METHOD,
    Files,
    Inputs,
    Json,
    Machines,
    Texts,
    option,
    pairs,
    repeated,
)
from viewknit.estimators.registry import DEFAULT, METHODS, find_method, method_names
from viewknit.runtime import listed

if TYPE_CHECKING:
    from viewknit.views import Views


def inspect(
    files: Files = (),
    /,
    *,
    inputs: Inputs = Inputs(),
    labels: Annotated[
        str | None, option("A file, or a column or obs field.", DATA, "--labels", "--truth")
    ] = None,
    method: Annotated[str, option("The method whose memory to estimate.", METHOD)] = DEFAULT,
    kind: Annotated[Texts, repeated("VIEW=KIND: what a view holds.", METHOD)] = (),
    json: Json = False,
    machines: Machines = Machines(),
) -> None:
    """Show how each view will be prepared, how ids overlap, what is missing, and the memory."""
    classifies = any(m.name == method for m in METHODS) and method not in method_names("cluster")
    chosen = find_method(method, "classify" if classifies else "cluster")
    with machines.working() as lazy:
        data = inputs.read(files, labels, lazy=lazy)
        views = data.views
        described = [*_tables(views, pairs(kind, "--kind")), *_networks(views)]
    from viewknit.cli.results import sizes
    from viewknit.runtime.memory import available_memory

    present = views.present
    shared = {
        name: dict(zip(views.names, present[present[:, at]].sum(axis=0), strict=True))
        for at, name in enumerate(views.names)
    }
    summary = {
        "n_samples": len(views),
        "ids": None if views.ids is None else views.ids[:3],
        "views": described,
        "in_every_view": present.all(axis=1).sum(),
        "in_no_view": (~present.any(axis=1)).sum(),
        "shared": shared,
        "labels": None if data.labels is None else sizes(data.labels),
        "fields": data.fields,
        "memory": {
            "method": chosen.name,
            "needed_bytes": int(chosen.estimator().memory_needed(views)),
            "available_bytes": available_memory(),
        },
        "notes": data.notes,
    }
    (output.print_json if json else _print)(output.plain(summary))


def _count_gaps(block: Any) -> Any:
    """Empty cells, for each row."""
    import numpy as np

    from viewknit.views.matrices import row_sums, values_of

    return row_sums(block, np.isnan(values_of(block)))


def _tables(views: "Views", kinds: dict[str, str]) -> list[dict[str, Any]]:
    import numpy as np
    import scipy.sparse as sp

    from viewknit.views.blocks import is_distributed, map_blocks
    from viewknit.views.plan import plan

    described = []
    for at, (table, planned) in enumerate(zip(views.features, plan(views, kinds), strict=True)):
        present = views.present[:, at]
        gaps = np.concatenate(map_blocks(_count_gaps, [table]))[present].sum()
        on_disk = is_distributed(table) or isinstance(table, np.memmap)
        described.append(
            {
                "name": views.names[at],
                "kind": planned.kind,
                "reason": planned.reason,
                "steps": planned.steps,
                "special_columns": [vars(column) for column in planned.columns],
                "samples": present.sum(),
                "columns": table.shape[1],
                "first_columns": (views.columns[at] or [])[:3],
                "storage": "sparse" if sp.issparse(table) else "on disk" if on_disk else "dense",
                "missing_samples": (~present).sum(),
                "missing_cells": gaps,
            }
        )
    return described


def _networks(views: "Views") -> list[dict[str, Any]]:
    linked = views.present[:, len(views.features) :].sum(axis=0)
    return [
        {
            "name": name,
            "kind": "network",
            "samples": count,
            "edges": graph.nnz // 2,
            "storage": "sparse",
            "missing_samples": len(views) - count,
        }
        for name, graph, count in zip(views.graph_names, views.graphs, linked, strict=True)
    ]


def _print_plan(view: dict[str, Any]) -> None:
    if "steps" in view:
        name = output.printable(view["name"])
        output.show(f"\n{name}: {view['kind']} ({view['reason']}). {view['steps']}.")
    if columns := view.get("special_columns"):
        output.print_table(["column", "type", "why", "weight"], ([*c.values()] for c in columns))


def _print(summary: dict[str, Any]) -> None:
    n, views = summary["n_samples"], summary["views"]
    ids = f"ids {listed(summary['ids'])}, ..." if summary["ids"] else "no ids; rows count from 0"
    output.show(f"{n:,} samples; {ids}\n")
    keys = ("kind", "samples", "columns", "edges", "storage", "missing_samples", "missing_cells")
    shown = [key for key in keys if any(key in view for view in views)]
    output.print_table(
        ["view", *(key.replace("_", " ") for key in shown)],
        ([view["name"], *map(view.get, shown)] for view in views),
    )
    for view in views:
        _print_plan(view)
    output.show(f"\nIn every view: {summary['in_every_view']:,} of {n:,} samples")
    if summary["in_no_view"]:
        output.show(f"In no view, so left without a label: {summary['in_no_view']:,}")
    if summary["in_every_view"] < n and len(views) > 1:
        rows = ([name, *counts.values()] for name, counts in summary["shared"].items())
        output.print_table(["shared", *summary["shared"]], rows)
    if (labels := summary["labels"]) is not None:
        largest = ", ".join(f"{label} ({count:,})" for label, count in list(labels.items())[:8])
        output.show(
            f"Labels: {sum(labels.values()):,} known, in {len(labels)} classes: {largest}"
            + (", ..." if len(labels) > 8 else "")
        )
    elif summary["fields"]:
        output.show(f"Could be named as labels: {listed(summary['fields'], 20)}")
    memory = summary["memory"]
    needed, available = (memory[f"{key}_bytes"] / 1e9 for key in ("needed", "available"))
    output.show(
        f"Memory: {memory['method']} needs about {max(needed, 0.01):,.2f} GB more; "
        f"{available:,.1f} GB are available"
        + (", which is too little" if needed > available else "")
    )
