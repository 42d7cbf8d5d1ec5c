"""Read new data with the views, columns and types that a model was trained on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from viewknit.io.readers.contents import Edges, Matrix
from viewknit.io.readers.source import ReadOptions
from viewknit.views.schema import Schema

_TYPED_AS_TEXT = ("category", "ordered", "date", "text")


def with_types(
    options: ReadOptions, types: Mapping[str, Any], schema: Schema | None
) -> ReadOptions:
    """A column with a type, from the user or the model, is never taken for ids or labels."""
    texts = (name for name, kind in types.items() if getattr(kind, "type", kind) in _TYPED_AS_TEXT)
    features = frozenset(types).union(*(_columns(schema).values() if schema else ()))
    widths = schema.widths if schema else ()
    return replace(options, features=features, texts=frozenset(texts), widths=widths)


def named_like(
    tables: dict[str, Matrix], networks: dict[str, Matrix | Edges], schema: Schema
) -> tuple[dict[str, Matrix], dict[str, Matrix | Edges]]:
    """Give a view that the model does not know the name of the only one that fits it."""
    columns, widths = _columns(schema), {layout.source: layout.width for layout in schema.layouts}
    named: dict[str, Matrix] = {}
    for name, table in tables.items():
        own = {*table.texts, *(() if table.columns is None else table.columns)}
        fits = {
            view: len(own & known) if own and known else widths[view] == table.values.shape[1]
            for view, known in columns.items()
            if view not in tables | named
        }
        best = [view for view, fit in fits.items() if fit and fit == max(fits.values())]
        named[best[0] if name not in columns and len(best) == 1 else name] = table
    trained = schema.names[len(schema.layouts) :]
    if len(networks) == len(trained) == 1:
        networks = dict(zip(trained, networks.values(), strict=True))
    return named, networks


def _columns(schema: Schema) -> dict[str, set[str]]:
    """The headings of each table that the model was given. The words of free text are none."""
    headings: dict[str, set[str]] = {}
    for layout in schema.layouts:
        own = headings.setdefault(layout.source, set())
        own.update(column.name for column in layout.encoding)
        if not layout.holds_text:
            own.update(layout.columns or ())
    return headings
