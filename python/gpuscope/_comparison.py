"""Did the change help?"""

from __future__ import annotations

from pathlib import Path

from ._display import Text, framed
from ._errors import Error
from ._program import Json, PathLike, absolute, document, option, run
from ._recording import Recording, file_argument
from ._table import Table, from_records

_SIDE = ("duration_seconds", "energy_joules", "peak_gpu_memory_bytes", "verdict")


class Comparison:
    """What `compare` gives. As the last line of a notebook's cell, it shows both runs side by side."""

    def __init__(self, before: str, after: str) -> None:
        self._command = ["compare", before, after]
        self.report: Json = document(run([*self._command, "--json"]))
        """All of `gpuscope compare --json`."""

    @property
    def outcome(self) -> str:
        """One of "faster", "slower" and "same"; or "unknown", if a run failed or is incomplete."""
        return str(self.report["outcome"])

    def summary(self) -> str:
        return Text(run(self._command).decode(errors="replace"))

    def steps(self) -> Table:
        """A row for each step of either run."""
        sides = [f"{key}_{side}={side}.{key}" for key in _SIDE for side in ("before", "after")]
        change = "duration_change_percent=change.duration_percent"
        return from_records(self.report["steps"], ["step=name", "depth", change, *sides])

    def to_html(self, path: PathLike, *, overwrite: bool = False) -> Path:
        run([*self._command, *option("html", absolute(path)), *option("force", bool(overwrite))])
        return Path(absolute(path))

    def __repr__(self) -> str:
        return f"<gpuscope.Comparison: {self.report['summary']}>"

    def _repr_html_(self) -> str:
        return framed(run([*self._command, "--html=-"]).decode())


def _file_of(side: Recording | PathLike) -> str:
    if not isinstance(side, Recording):
        return file_argument(side)
    side._check_file()
    if not side._is_one_whole_file():
        raise Error("compare() needs one whole file for each run. Read it without options, or save() a log first.")
    return side._files[0]


def compare(before: Recording | PathLike, after: Recording | PathLike) -> Comparison:
    """Says whether a run is faster and cheaper than an earlier one, step by step."""
    return Comparison(_file_of(before), _file_of(after))
