"""A recording or a log, and what the program makes of it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ._display import Text, framed
from ._errors import Error, require, warn
from ._program import Gpus, Json, PathLike, Time, absolute, document, gpu_option, option, run, stamp_of, time_option
from ._table import Table, from_csv, from_records, value_at

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEP = (
    "step=name depth count writers start_seconds duration_seconds verdict confidence gpu_figures.utilization_percent "
    "gpu_figures.sm_active_percent gpu_figures.peak_memory_bytes gpu_figures.peak_temperature_celsius "
    "gpu_figures.power_watts energy_joules cpu_percent=job.metrics.cpu_percent.mean "
    "peak_host_memory_bytes=job.metrics.host_memory_bytes.max evidence advice"
)
_GPU = (
    "host gpu_index=index uuid name in_job used_by_job verdict confidence "
    "utilization_percent=metrics.utilization_percent.mean sm_active_percent=metrics.sm_active_percent.mean "
    "peak_memory_bytes=memory.peak_bytes peak_temperature_celsius=metrics.temperature_celsius.max "
    "power_watts=metrics.power_watts.mean memory_total_bytes=metrics.memory_total_bytes.max energy_joules "
    "energy_estimated"
)
_FINDING = "id severity confidence step start_seconds end_seconds cost_seconds title evidence advice gpus=gpu_indices"
_HOTSPOT = "file line function code library_function seconds category state basis pid rank cause"
_MEMORY = "gpu_index moment seconds pid name memory_bytes tensor_bytes cache_bytes rest_bytes peak_tensor_bytes rank"
_PROCESS = "pid name user owner cpu_seconds peak_host_memory_bytes peak_gpu_memory_bytes host rank command"

# The subjects of the recordings that are made from other programs' files.
IMPORTED = ("log", "profile")


def file_argument(path: PathLike) -> str:
    return path if isinstance(path, str) and path.startswith("demo:") else absolute(path)


class Recording:
    """What `read` and `record` give. As the last line of a notebook's cell, it shows its interactive report."""

    def __init__(self, files: Sequence[str], options: Sequence[str] = (), timezone: str | None = None) -> None:
        self._files = list(files)
        self._options = list(options)
        self._variables = {"TZ": timezone} if timezone else {}
        self._report: Json | None = None
        self._stamp: tuple[int, int] | None = None

    def _check_file(self) -> None:
        """A finished recording never changes, so a file that does is another run's."""
        if self._stamp and stamp_of(self._files[0]) not in (None, self._stamp):
            raise Error(
                f"{self.path} has been replaced or changed since it was read. Open it again with gpuscope.read(). "
                "To keep both runs, give each a file of its own."
            )

    def _ask(self, command: str, *arguments: str) -> bytes:
        self._check_file()
        return run([command, *arguments, *self._options, *self._files], variables=self._variables)

    def _is_one_whole_file(self) -> bool:
        return len(self._files) == 1 and not self._options and not self._variables

    @property
    def path(self) -> Path:
        """The file, or the first of several."""
        return Path(self._files[0])

    @property
    def report(self) -> Json:
        """All of `gpuscope report --json`. Until the recording is complete, each use reads it again."""
        if self._report is None or not self._report["complete"]:
            self._report = document(self._ask("report", "--json"))
            if self._report["complete"] and self._report["subject"] not in IMPORTED:
                self._stamp = self._stamp or stamp_of(self._files[0])
        return self._report

    @property
    def verdict(self) -> str:
        """What limits the run, such as "gpu-compute" or "host-cpu"."""
        return str(self.report["verdict"])

    def summary(self, *, all: bool = False) -> str:
        """The report as text: verdicts, findings, advice and a table of steps. `all` adds every metric and process."""
        return Text(self._ask("report", *option("all", bool(all))).decode(errors="replace"))

    def steps(self) -> Table:
        """A row for each step's name, with its verdict.

        Of the GPUs that the job used, it has the mean of the loads, the highest of the peaks and the sum of power.
        """
        return from_records(self.report["steps"], _STEP.split())

    def findings(self) -> Table:
        """A row for each thing to act on, the most important first."""
        return from_records(self.report["findings"], _FINDING.split())

    def hotspots(self, step: str | None = None) -> Table:
        """A row for each line of code that costs GPU time, the costliest first: in the whole run, or in one step."""
        report = self.report
        parts = {None: report, **{each["name"]: each for each in report["steps"]}}
        if step not in parts:
            raise KeyError(f"There is no step {step!r}. steps() lists those that there are.")
        return from_records(parts[step]["hotspots"], _HOTSPOT.split())

    def gpus(self) -> Table:
        """A row for each GPU, with its verdict, means and peaks, and whether the job used it."""
        return from_records(self.report["gpus"], _GPU.split())

    def processes(self) -> Table:
        """A row for each process, with its CPU time and its peaks of memory."""
        return from_records(self.report["processes"], _PROCESS.split())

    def memory(self) -> Table:
        """Each process's GPU memory as live tensors, the framework's cache and the rest: at its fullest, and last."""
        records = [
            {"gpu_index": gpu["index"], "moment": moment, "seconds": split["seconds"], **process}
            for gpu in self.report["gpus"]
            for moment in ("fullest", "last")
            if (split := gpu["memory"][moment])
            for process in split["processes"]
        ]
        return from_records(records, _MEMORY.split())

    def statistics(self) -> Table:
        """The mean, least and most of every known metric: for the whole run, where `step` is None, and each step."""
        report = self.report
        records = [
            {"step": step, "source": source, "of": usage, "metric": metric, **figures}
            for step, part in [(None, report), *((step["name"], step) for step in report["steps"])]
            for source, usage in [*(("gpu", gpu) for gpu in part["gpus"]), ("job", part["job"]), ("host", part["host"])]
            if usage
            for metric, figures in usage["metrics"].items()
            if value_at(figures, "mean") is not None
        ]
        return from_records(
            records, ["step", "source", "of.host", "gpu_index=of.index", "metric", "mean", "min", "max"]
        )

    def samples(self, table: str = "gpus", *, columns: Sequence[str] | None = None) -> Table:
        """A row for each reading, with the step that it fell in.

        The tables are "gpus", "gpu-processes", "host", "job", "processes", "threads", "steps", "events" and "trace".
        """
        data = self._ask("export", "--format=csv", *option("table", table))
        return from_csv(data, [columns] if isinstance(columns, str) else columns)

    def export(
        self,
        path: PathLike,
        *,
        format: Literal["csv", "json", "perfetto"] | None = None,
        table: str | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Writes CSV, JSON or a trace for Perfetto. By default the file's ending decides."""
        options = [*option("format", format), *option("table", table), *option("force", bool(overwrite))]
        self._ask("export", *option("output", absolute(path)), *options)
        return Path(absolute(path))

    def to_csv(self, path: PathLike, table: str = "gpus", *, overwrite: bool = False) -> Path:
        """Writes one of the tables of `samples`."""
        return self.export(path, format="csv", table=table, overwrite=overwrite)

    def to_html(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Writes the interactive report as one file, which opens offline. It may replace an earlier report."""
        self._ask("report", *option("html", absolute(path)), *option("force", bool(overwrite)))
        return Path(absolute(path))

    def save(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Copies a recording, such as the temporary one of `%%gpuscope`, or makes a recording of a log.

        Of an unfinished one, it has what there is so far.
        """
        self._check_file()
        target = absolute(path)
        if os.path.isdir(target) or (os.path.exists(target) and not overwrite):
            raise Error(f"{target} exists. Choose another name, or replace a file with overwrite=True.")
        if self._files[0].startswith("demo:"):
            raise Error("A demo is part of the program, and cannot be saved. Use export() to write its readings.")
        if os.path.exists(target) and self.path.exists() and self.path.samefile(target):
            raise Error(f"{target} is this recording itself. Choose another name.")
        is_log = self.report["subject"] in IMPORTED and not self._files[0].endswith(".gpuscope")
        is_part = any(each.startswith(("--from=", "--to=")) for each in self._options)
        if is_part or not (is_log or (self._is_one_whole_file() and self.path.is_file())):
            raise Error("Only one whole recording, log or profile can be saved. For a part, use export().")
        # An unfinished one may be in the middle of a commit, which only the program can see past.
        if is_log or not self.report["complete"]:
            self._ask("import", *option("output", target), *option("force", bool(overwrite)))
        else:
            shutil.copy(self.path, target)
        return Path(target)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        panels: str | Iterable[str] | None = None,
        gpus: Gpus | None = None,
        steps: bool = True,
        width: float = 7.0,
        font_size: float = 8.0,
    ) -> Figure:
        """Draws the readings on one time axis, under the steps. It needs matplotlib.

        `path` saves the figure, as PNG, PDF or SVG; without it, the figure is pyplot's to show.
        `panels` are among "utilization", "memory", "temperature" and "power", which are "gpu" together; "cpu",
        "host_memory", "disk" and "network", which are "host"; and the name of any metric of a GPU.
        `gpus` are by default the job's. `width` is in inches, and `font_size` in points.
        """
        require("matplotlib", "A plot")
        from ._plot import draw

        names = panels if panels is None or isinstance(panels, str) else ",".join(map(str, panels))
        shown = document(self._ask("export", "--format=figure", *option("panels", names), *gpu_option(gpus)))
        if not shown["panels"]:
            raise Error("The recording has no readings to plot. It may be too short, or lack these panels.")
        for name in shown["absent"]:
            warn(f"The recording has no readings for {name!r}.")
        return draw(shown, None if path is None else absolute(path), steps, width, font_size)

    def __repr__(self) -> str:
        return f"<gpuscope.Recording {', '.join(map(repr, self._files))}>"

    def _repr_html_(self) -> str | None:
        return framed(self._ask("report", "--html=-").decode())


def read(
    *paths: PathLike,
    start: Time | None = None,
    end: Time | None = None,
    columns: Iterable[str] | None = None,
    interval: Time | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    gpu_count: int | None = None,
    timezone: str | None = None,
) -> Recording:
    """Opens a recording, several that follow each other, a log of nvidia-smi, CudaMon's files, or "demo:analysis".

    For CudaMon, name any of its three files, or their prefix. `start` and `end` choose a part, by the time since the
    beginning. The other arguments settle what a log leaves open: its `columns`, its `interval`, whether the day or
    the month comes first, how many GPUs take turns in it, and its `timezone`, such as "Europe/Rome".
    """
    if not paths:
        raise TypeError("read() needs the path of a recording or a log.")
    if timezone is not None:
        _check_timezone(timezone)
    options = [
        *time_option("from", start),
        *time_option("to", end),
        *option("columns", columns if columns is None or isinstance(columns, str) else ",".join(columns)),
        *time_option("interval", interval),
        *option("date-order", date_order),
        *option("gpu-count", gpu_count),
    ]
    recording = Recording([file_argument(path) for path in paths], options, timezone)
    _ = recording.report  # A file that cannot be read fails here, and not at its first use.
    return recording


def _check_timezone(name: str) -> None:
    """The C library would take an unknown zone for UTC, and say nothing."""
    if name != "UTC" and not Path(os.environ.get("TZDIR", "/usr/share/zoneinfo"), name).is_file():
        raise ValueError(f"{name!r} is not a time zone on this machine. Give one such as 'Europe/Rome'.")
