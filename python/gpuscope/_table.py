"""Rows and columns that need no pandas."""

from __future__ import annotations

import contextlib
import csv
import functools
import html
import io
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from ._errors import require
from ._program import Json, document, run
from ._units import with_unit

if TYPE_CHECKING:
    import pandas

_DTYPES = {
    "text": "string",
    "time": "string",
    "integer": "Int64",
    "count": "Int64",
    "boolean": "boolean",
    "list": "object",
}
_SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 48


class Table:
    """Rows with named columns, in which unknown is None.

    `table[0]` is a row as a dict, `table["pid"]` is a column as a list, and a loop gives the rows.
    A table prints with readable units, such as "24.5 GiB". Its values are numbers, in the unit of the column's name.
    """

    def __init__(self, columns: Mapping[str, list[Any]]) -> None:
        self._columns = dict(columns)

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self._columns, row)) for row in zip(*self._columns.values()))

    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    @overload
    def __getitem__(self, key: slice | list[str]) -> Table: ...
    def __getitem__(self, key: int | str | slice | list[str]) -> dict[str, Any] | list[Any] | Table:
        if isinstance(key, str):
            _check_columns([key], self.columns)
            return self._columns[key]
        if isinstance(key, list):
            return Table({name: self[name] for name in key})
        cells = {name: column[key] for name, column in self._columns.items()}
        return Table(cells) if isinstance(key, slice) else cells

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self._columns == other._columns

    def to_pandas(self) -> pandas.DataFrame:
        """As a data frame. Measurements are floats with NaN for unknown, and `time` is in UTC."""
        require("pandas", "A data frame")
        import pandas

        series = {name: pandas.Series(cells, dtype=_dtype(name, cells)) for name, cells in self._columns.items()}
        frame = pandas.DataFrame(series)
        if "time" in frame:
            frame["time"] = pandas.to_datetime(frame["time"], utc=True).astype("datetime64[ns, UTC]")
        return frame

    def _shown(self) -> tuple[list[list[str]], str]:
        rows = [[_cell_text(row, name) for name in row] for row in self[:_SHOWN_ROWS]]
        return [self.columns, *rows], f"{len(self)} rows in all" if len(self) > _SHOWN_ROWS else ""

    def __repr__(self) -> str:
        rows, footer = self._shown()
        if len(self) == 1:
            return "\n".join(_side_by_side([_padded(cells) for cells in rows]))
        first, *others = [_padded(cells) for cells in zip(*rows)] or [[""]]
        blocks, room = [[first]], shutil.get_terminal_size((120, 24)).columns
        for column in others:  # What does not fit goes below, beside the first column again.
            if len(blocks[-1]) > 1 and sum(len(each[0]) + 2 for each in blocks[-1]) + len(column[0]) > room:
                blocks.append([first])
            blocks[-1].append(column)
        return "\n\n".join([*("\n".join(_side_by_side(block)) for block in blocks), footer]).rstrip()

    def _repr_html_(self) -> str:
        (names, *rows), footer = self._shown()

        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in rows)
        return f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line("th", names)}</thead>{body}</table>{footer}'


def _padded(cells: Sequence[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.ljust(width) for cell in cells]


def _side_by_side(columns: list[list[str]]) -> Iterator[str]:
    return ("  ".join(cells).rstrip() for cells in zip(*columns))


def _check_columns(wanted: Iterable[str], names: Sequence[str]) -> None:
    for name in wanted:
        if name not in names:
            raise KeyError(f"There is no column {name!r}. There are: {', '.join(names)}.")


@functools.cache
def _column_types() -> Json:
    """By column name, so that a type depends neither on the values nor on whether there are any."""
    return dict(document(run(["metrics", "--column-types"]))["column_types"])


def _dtype(name: str, cells: list[Any]) -> str:
    """For a column that the program does not list, the values decide."""
    kinds = set(map(type, cells)) - {type(None)}
    by_values = "float64" if kinds <= {int, float} else "string" if kinds == {str} else "object"
    return _DTYPES.get(_column_types().get(name, ""), by_values)


def shortened(text: str, most: int) -> str:
    """Safe to show: a process's name may hold a terminal's control codes."""
    text = text if len(text) <= most else text[: most - 1] + "…"
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def _cell_text(row: Json, name: str) -> str:
    cell = row[name]
    if isinstance(cell, (int, float)) and not isinstance(cell, bool):
        # In the table of statistics, each row has the unit of its metric.
        return with_unit(cell, str(row.get("metric")) if name in ("mean", "min", "max") else name)
    return "-" if cell is None else shortened(str(cell), _SHOWN_CHARACTERS)


def value_at(record: Any, path: str) -> Any:
    """The value at a path such as "job.metrics.cpu_percent.mean", or None."""
    for key in path.split("."):
        record = record.get(key) if record else None
    return record


def from_records(records: Sequence[Json], paths: Iterable[str]) -> Table:
    """A row for each record, and a column for each path. A column is called by its last key, or as in "name=path"."""
    columns = {}
    for path in paths:
        name, _, path = path.rpartition("=")
        columns[name or path.rpartition(".")[2]] = [value_at(record, path) for record in records]
    return Table(columns)


class _Cells(dict[str, Any]):
    """The values of one column's texts. Most readings repeat, so they are parsed once and share their memory."""

    def __init__(self, name: str) -> None:
        super().__init__({"": None})
        self._is_text = _column_types().get(name) in ("text", "time")
        if not self._is_text:
            self.update(true=True, false=False)

    def __missing__(self, text: str) -> Any:
        value: object = text
        if not self._is_text:
            with contextlib.suppress(ValueError):
                value = int(text) if text.isdigit() else float(text)
        elif "'" in text:  # The export puts an apostrophe before what a spreadsheet would run.
            value = re.sub("^( *)'(?=[=+@-])", r"\1", text)
        self[text] = value
        return value


def from_csv(data: bytes, wanted: Sequence[str] | None = None) -> Table:
    rows = csv.reader(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""))
    names = next(rows)
    _check_columns(wanted or (), names)
    columns: dict[str, list[Any]] = {name: [] for name in wanted or names}
    while chunk := list(itertools.islice(rows, 4096)):
        for name, texts in zip(names, zip(*chunk)):
            if name in columns:
                columns[name].extend(map(_Cells(name).__getitem__, texts))
    return Table(columns)
