"""``viewknit evaluate``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from viewknit.cli import output
from viewknit.cli.options import DATA, READING, Json, Truth, Unknown, option
from viewknit.io.readers.source import ReadOptions, Source
from viewknit.io.run import LABELS, Run, open_run
from viewknit.runtime import InputError

if TYPE_CHECKING:
    import numpy as np

    from viewknit.io.readers.contents import Labels


def evaluate(
    results: Annotated[str, option("A run folder, or a file of clusters or labels.", DATA)],
    /,
    *,
    truth: Truth = None,
    unknown: Unknown = (),
    encoding: Annotated[
        str | None, option("That of a --truth in another code page.", READING)
    ] = None,
    json: Json = False,
) -> None:
    """Score a run or a file of labels against true labels, and a run against its own graph."""
    run = open_run(results) if Path(results).is_dir() else None
    source = Source(run.folder / LABELS) if run else Source.parse(results)
    if run is None and truth is None:
        raise InputError("a file of labels is scored against true ones: pass --truth")
    from viewknit.cli.results import print_scored, score

    task, found, given = _answers(source)
    summary: dict[str, Any] = {"task": task, "n_samples": len(found.values)}
    options = ReadOptions(encoding=encoding, unknown=unknown)
    if truth and (file := Source.find(truth)):
        summary |= score(task, _from_file(file, found, options), found.values, given)
    elif run and (truth or "scores" in run.record):
        run.record["inputs"]["unknown"] += unknown
        summary |= score(task, run.reread(truth).labels, found.values, given)  # type: ignore[arg-type]
    elif truth:
        raise InputError(f"{truth}: no such file")
    if run and (cuts := _cuts(run)):
        summary["graph"] = cuts
    if not summary.keys() & {"scores", "graph"}:
        raise InputError("this method keeps no graph to score against: pass --truth")

    if json:
        return output.print_json(summary)
    output.show(f"{summary['n_samples']:,} samples")
    print_scored(summary)
    if "graph" in summary:
        output.show("\nAgainst the learnt graph (lower is better):")
        output.print_table(["cut", "normalised cut"], [[*summary["graph"].values()]])
    return None


def _answers(source: Source) -> tuple[str, "Labels", "np.ndarray | None"]:
    """The task that a file's heading shows, its answers, and which of them the user gave."""
    from viewknit.cli.results import ANSWER, GIVEN
    from viewknit.io.readers.formats import choose_labels, read_fields
    from viewknit.io.readers.link import cleaned_labels

    fields = read_fields(source, ReadOptions(), lambda _: False)
    found = choose_labels(fields, source)
    found = replace(found, values=cleaned_labels(found.values, set()))
    task = "classify" if found.name == ANSWER["classify"] else "cluster"
    return task, found, fields[GIVEN].values == "1" if GIVEN in fields else None


def _from_file(source: Source, found: "Labels", options: ReadOptions) -> "np.ndarray":
    from viewknit.io.readers.formats import read_labels
    from viewknit.io.readers.link import Spellings, align_labels, check_ids

    spell, notes = Spellings(), list[str]()
    ids = None if found.from_zero else spell(found.ids)
    if ids is not None:
        check_ids(ids, found.origin)
    truth = read_labels(source, options, set(() if ids is None else ids).__contains__)
    truth = replace(truth, ids=spell(truth.ids))
    aligned = align_labels(truth, ids, len(found.values), options.unknown, notes)
    for note in notes:
        output.print_message(f"note: {note}")
    return aligned


def _cuts(run: Run) -> dict[str, float]:
    from viewknit.evaluate.metrics import cut, normalized_cut

    result = run.model().result(full_graph=True)
    if (graph := result.graph) is None:
        return {}
    labels = result.labels if run.record["task"] == "cluster" else result.transduction
    return {"cut": cut(graph, labels), "normalized_cut": normalized_cut(graph, labels)}
