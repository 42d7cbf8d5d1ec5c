"""Options that several commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from viewknit.cli.output import print_message
from viewknit.io.readers.source import Source
from viewknit.runtime import InputError

if TYPE_CHECKING:
    from viewknit.io.readers.read import Dataset

DATA, READING = Group("Data", sort_key=1), Group("Where a file leaves doubt", sort_key=5)
METHOD, OUTPUT = Group("Method", sort_key=2), Group("Output", sort_key=3)
MACHINES = Group("Machines", sort_key=4)

_ON_WORKERS = ("dask.array", "viewknit.io.readers.tables.parquet", "viewknit.solvers.fused.place")

Texts = tuple[str, ...]


def option(text: str, group: Group, *names: str, **more: Any) -> Parameter:
    return Parameter(name=names or None, help=text, group=group, **more)


def repeated(text: str, group: Group, *names: str) -> Parameter:
    return option(f"{text} May be repeated.", group, *names, show_default=False, json_list=False)


Files = Annotated[
    Texts,
    Parameter(
        help="Tables, workbooks, R, MATLAB, NumPy or single-cell files. FILE:NAME picks a part.",
        group=DATA,
        show_default=False,
        json_list=False,
    ),
]
_WHERE = "a file, FILE:COLUMN, or a column, variable or obs field of the data."
Labels = Annotated[str | None, option(f"The known labels: {_WHERE}", DATA)]
Truth = Annotated[str | None, option(f"True labels, only to score against: {_WHERE}", DATA)]
Unknown = Annotated[Texts, repeated('A label that means "unknown", besides empty and NA.', READING)]
Json = Annotated[bool, option("Print the result as JSON.", OUTPUT, show_default=False)]
Overwrite = Annotated[bool, option("Replace earlier results.", OUTPUT, show_default=False)]


def pairs(texts: Sequence[str], flag: str) -> dict[str, str]:
    """The values of a repeated ``NAME=VALUE`` option."""
    found = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}")
        if name in found:
            raise InputError(f"{flag} names {name!r} twice")
        found[name] = value
    return found


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Inputs:
    view: Annotated[Texts, repeated("NAME=FILE: a table, and its name.", DATA)] = ()
    graph: Annotated[Texts, repeated("[NAME=]FILE: an edge list or adjacency matrix.", DATA)] = ()
    batch: Annotated[Texts, repeated(f'Batches to correct, or "none": {_WHERE}', DATA)] = ()
    positions: Annotated[
        str | None, option("Find regions, by columns X,Y, an obsm entry or a file.", DATA)
    ] = None
    id_column: Annotated[str | None, option('The heading of the ids, or "none".', READING)] = None
    samples: Annotated[Texts, repeated('[VIEW=]"rows" or "columns": how they run.', READING)] = ()
    header: Annotated[
        bool | None, option("Whether tables have a header.", READING, negative="--no-header")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None,
        option('The decimal mark: "." or ",".', READING, show_choices=False),
    ] = None
    encoding: Annotated[
        str | None, option("That of text in another code page: cp1250.", READING)
    ] = None
    drop: Annotated[Texts, repeated("A column to leave out.", READING)] = ()
    unknown: Unknown = ()
    column: Annotated[
        Texts,
        repeated("NAME=TYPE: number, amount, ordered, category, date, text or ignore.", READING),
    ] = ()
    keep_empty: Annotated[
        bool,
        option(
            "Keep rows that look like empty droplets, or filled in.", READING, show_default=False
        ),
    ] = False

    def arguments(
        self, files: Texts, labels: str | None = None, truth: str | None = None
    ) -> dict[str, Any]:
        """What `viewknit.read` takes, as JSON that holds from any working directory."""
        return self._arguments(files, labels, truth, absolute=True)

    def read(
        self, files: Texts, labels: str | None = None, truth: str | None = None, **more: Any
    ) -> "Dataset":
        """Read the data, and print the notes about it."""
        arguments = self._arguments(files, labels, truth, absolute=False)
        from viewknit.io.readers.read import read

        data = read(arguments.pop("files"), **arguments, **more)
        for note in data.notes:
            print_message(f"note: {note}")
        return data

    def paths(self, files: Texts, *labels: str | None) -> list[Path]:
        """Every file that will be read."""
        texts = [_split(text)[1] for text in (*files, *self.view, *self.graph)]
        sources = (
            Source.find(text) for text in (*texts, *labels, *self.batch, self.positions) if text
        )
        return [source.path for source in sources if source]

    def covariates_like(self, trained: dict[str, Any]) -> dict[str, Any]:
        """The batch and positions, by default under a run's names. Its files are of old samples."""
        batch, positions = trained.get("batch", ()), trained.get("positions")
        named = batch if not any(Path(name).is_absolute() for name in batch) else ()
        positions = None if positions and Path(positions).is_absolute() else positions
        return {"batch": self.batch or tuple(named), "positions": self.positions or positions}

    def _arguments(
        self, files: Texts, labels: str | None, truth: str | None, absolute: bool
    ) -> dict[str, Any]:
        def located(text: str | None) -> str | None:
            source = Source.find(text) if text and absolute else None
            return str(source.absolute()) if source else text

        def listed(texts: Texts) -> list[Any]:
            parts = list(map(_split, texts))
            for _, file in parts:
                Source.parse(file)
            return [{name: located(file)} if name else located(file) for name, file in parts]

        if not (files or self.view or self.graph):
            raise InputError("name the data: FILE, or --view NAME=FILE for each table")
        named = (text for text in (*files, *self.view, *self.graph) if _split(text)[0])
        pairs(list(named), "--view")
        whole = len(self.samples) == 1 and "=" not in self.samples[0]
        return {
            "files": listed((*files, *self.view)),
            "graphs": listed(self.graph),
            "labels": located(labels),
            "truth": located(truth),
            "batch": [located(name) for name in self.batch],
            "positions": located(self.positions),
            "id_column": self.id_column,
            "samples": self.samples[0] if whole else pairs(self.samples, "--samples") or None,
            "header": self.header,
            "decimal": self.decimal,
            "encoding": self.encoding,
            "drop": self.drop,
            "unknown": self.unknown,
            "column_types": pairs(self.column, "--column"),
            "keep_empty": self.keep_empty,
        }


def _split(text: str) -> tuple[str | None, str]:
    """``NAME=FILE``, unless the sign is part of the file's own name."""
    name, equals, file = text.partition("=")
    return (name, file) if name and equals and not Source.find(text) else (None, text)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Machines:
    jobs: Annotated[int | None, option("Threads to use. Default: all cores.", MACHINES)] = None
    device: Annotated[str | None, option('"cpu", "cuda" or "auto".', MACHINES)] = None
    workers: Annotated[int | None, option("Start this many Dask workers here.", MACHINES)] = None
    scheduler: Annotated[str | None, option("The address of a Dask scheduler.", MACHINES)] = None

    @contextmanager
    def working(self) -> Iterator[bool]:
        """Bound the threads and join the cluster. Yields whether there is one."""
        from viewknit.runtime.cluster import connect
        from viewknit.runtime.threads import limited, thread_count

        # Threads are counted first: starting workers sets OMP_NUM_THREADS=1 in this process too.
        with limited(self.jobs), connect(self.scheduler, self.workers, _ON_WORKERS) as client:
            # Loaded while the workers start. A library's threads can only be bound once it is.
            import pyarrow
            import sklearn  # noqa: F401

            pyarrow.set_cpu_count(thread_count())
            with limited(None):
                yield client is not None
