"""The figure: the steps and the panels on one time axis. Its sizes are multiples of the font's."""

from __future__ import annotations

import functools
import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import TextToPath
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ._labels import Box, Note, name_boxes
from ._program import Json
from ._table import shortened

_LEFT, _RIGHT, _TOP, _BOTTOM = 3.8, 1.4, 0.6, 3.8
_PANEL, _TITLE, _LANE, _KEY_ROW = 5.6, 2.3, 1.7, 1.5
_INK, _NOTE, _FAINT = "#333333", "#777777", "#dddddd"
_GPU_INKS, _HOST_INKS = ("#0072b2", "#b5d7eb"), (_INK, "#f2c879")
# Okabe and Ito's, which the colour-blind can tell apart, with grey for their pale yellow.
_OWNER_INKS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
_DASHES = ("-", "--", ":", "-.")
_AS_WRITTEN = {"parse_math": False, "usetex": False}
# With more, the bands would hatch the panels.
_MOST_BANDS = 40


class _Figure(Figure):
    def _repr_html_(self) -> str | None:
        """A notebook is showing it as a cell's value, and would show it again as one of pyplot's open figures."""
        from matplotlib import pyplot

        if "inline" in matplotlib.get_backend():
            pyplot.close(self)
        return getattr(Figure, "_repr_html_", lambda _: None)(self)


def _is_zero(panel: Json) -> bool:
    return not any(any(curve["values"]) for curve in panel["curves"])


def _points_of(curve: Json) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Its seconds and values, with NaN between its segments, so that no line is drawn across."""
    seconds, values = np.array(curve["seconds"], float), np.array(curve["values"], float)
    starts = np.flatnonzero(np.diff(curve["segments"])) + 1
    return np.insert(seconds, starts, seconds[starts]), np.insert(values, starts, np.nan)


def _draw_curve(axes: Axes, curve: Json, unit: float, owner_style: dict[str, Any] | None) -> None:
    seconds, values = _points_of(curve)
    times, is_area = seconds / unit, curve["style"] == "area"
    line, area = _GPU_INKS if curve["table"] == "gpus" else _HOST_INKS
    label = "_" if owner_style else curve["label"]
    x, y = times, values
    if curve["is_rate"]:
        begin = 2 * times[0] - times[:2][-1]  # The first is taken to be as long as the second.
        x, y = np.repeat([begin, *times], 2)[1:-1], np.repeat(values, 2)
    if is_area:
        axes.fill_between(x, y, color=area, linewidth=0, label=label, zorder=1.6)
    else:
        style = owner_style or {"color": line}
        axes.plot(x, y, linewidth=0.9, label=label, zorder=3, **style)
    known = np.pad(~np.isnan(values), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # A line needs two readings.
        colour = owner_style["color"] if owner_style else area if is_area else line
        axes.plot(times[alone], values[alone], ".", markersize=2.5, color=colour)


def _set_range(axes: Axes, panel: Json, size: float) -> None:
    if _is_zero(panel):
        axes.set(ylim=(0, 1), yticks=[0])
        axes.text(0.5, 0.3, "zero throughout", transform=axes.transAxes, ha="center", color=_NOTE, size=0.9 * size)
        return
    least, most = panel["least"], panel["most"]
    axes.set_ylim(least, most + 0.06 * (most - least))
    axes.yaxis.set_major_locator(MaxNLocator(4 if panel["unit"] != "%" else 3, steps=[1, 2, 5, 10], min_n_ticks=2))
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)


def _draw_panel(axes: Axes, panel: Json, unit: float, owners: dict[str, dict[str, Any]], size: float) -> None:
    for curve in panel["curves"]:
        _draw_curve(axes, curve, unit, owners.get(curve["gpu_label"]))
    _set_range(axes, panel, size)
    axes.set_title(panel["title"], loc="left", fontsize=size, fontweight="bold", pad=0.4 * size, color=_INK)
    axes.grid(False)
    axes.grid(axis="y", color=_FAINT, linewidth=0.4)
    axes.set_axisbelow(True)
    axes.set_facecolor("white")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set(color=_INK, linewidth=0.5)
    axes.tick_params(labelsize=0.9 * size, colors=_INK, width=0.5, length=2.5, left=False, labelbottom=False)
    if panel["has_key"]:
        key = {"handlelength": 1.4, "handletextpad": 0.5, "columnspacing": 1.2, "borderpad": 0, "borderaxespad": 0.2}
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=0.9 * size, **key)


def _rectangles(boxes: list[Box], unit: float, height: tuple[float, float], **style: Any) -> PolyCollection:
    low, high = height
    corners = [[(box.start, low), (box.start, high), (box.end, high), (box.end, low)] for box in boxes]
    return PolyCollection([[(x / unit, y) for x, y in each] for each in corners], **style)


def _draw_steps(axes: Axes, boxes: list[Box], notes: list[Note], unit: float, size: float) -> None:
    """Lane 0 lies between 0 and -1, and the notes above it."""
    axes.set_axis_off()
    text: dict[str, Any] = {"fontsize": 0.9 * size, "color": "black", "va": "center_baseline", **_AS_WRITTEN}
    for lane in {box.lane for box in boxes}:
        own = [box for box in boxes if box.lane == lane]
        edge = 0.6 if len(own) <= 5 * _MOST_BANDS else 0
        inks = {"facecolors": ["#d4d4d4", "#ebebeb"], "edgecolors": "white", "linewidths": edge}
        axes.add_collection(_rectangles(own, unit, (-lane - 0.94, -lane), **inks), autolim=False)
    for box in (box for box in boxes if box.text):
        axes.text((box.start + box.end) / 2 / unit, -box.lane - 0.47, box.text, ha="center", **text)
    for note in notes:
        at, height = note.at / unit, 0.8 * note.row + 0.45
        axes.plot([at, at], [-note.box.lane - 0.47, height + 0.2], color=_NOTE, linewidth=0.5, clip_on=False)
        side, shift = ("left", 2) if note.to_right else ("right", -2)
        axes.annotate(note.box.label, (at, height), (shift, 0), textcoords="offset points", ha=side, **text)


def _draw_bands(axes: Axes, boxes: list[Box], unit: float) -> None:
    top = [box for box in boxes if box.lane == 0]
    if len(top) <= _MOST_BANDS:
        place = axes.get_xaxis_transform()
        bands = _rectangles(top[::2], unit, (0, 1), facecolors="#f4f4f4", linewidths=0, transform=place, zorder=0)
        axes.add_collection(bands, autolim=False)
        edges = [edge / unit for box in top for edge in (box.start, box.end)]
        axes.vlines(edges, 0, 1, transform=place, colors="#c4c4c4", linewidth=0.4, zorder=2)


def _owner_styles(panels: list[Json]) -> dict[str, dict[str, Any]]:
    """By each GPU's label, if there are several to tell apart."""
    labels = dict.fromkeys(curve["gpu_label"] for panel in panels for curve in panel["curves"] if curve["gpu_label"])
    owners = labels if len(labels) > 1 else {}
    return {
        owner: {"color": _OWNER_INKS[i % len(_OWNER_INKS)], "linestyle": _DASHES[i // len(_OWNER_INKS) % len(_DASHES)]}
        for i, owner in enumerate(owners)
    }


def _new_figure(inches: tuple[float, float], for_file: bool) -> Figure:
    if for_file:  # Without pyplot, which would look for a screen and keep the figure open.
        figure = Figure(inches, facecolor="white")
    else:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=inches, dpi=130, facecolor="white", FigureClass=_Figure)
    figure.set_layout_engine("none")
    return figure


def draw(shown: Json, path: str | None, with_steps: bool, width: float, size: float) -> Figure:
    """`shown` is the output of `gpuscope export --format figure`. docs/reference/export.md lists its keys."""
    if not (size > 0 and 72 * width >= 20 * size):
        raise ValueError("Give `width` in inches and `font_size` in points, such as 7 and 8, or 3.4 and 6.")
    panels, first, unit = shown["panels"], shown["from_seconds"], shown["time_unit"]["seconds"]
    span = max(shown["to_seconds"] - first, 1e-3)
    across = 72 * width / size
    inner = across - _LEFT - _RIGHT

    @functools.cache
    def ems(text: str) -> float:
        extent = TextToPath().get_text_width_height_descent(text, FontProperties(size=0.9 * size), ismath=False)
        return extent[0] / size

    steps = shown["steps"] if with_steps else []
    boxes = [Box(box["name"], box["start_seconds"], box["end_seconds"], box["count"], box["lane"]) for box in steps]
    notes = name_boxes(boxes, (first, first + span), lambda text: (ems(text) + 0.5) / inner * span)
    lanes = max((box.lane + 1 for box in boxes), default=0)
    note_rows = 0.8 * max((note.row + 1 for note in notes), default=0)
    owners = _owner_styles(panels)
    key_labels = [shortened(owner if ":" in owner else f"GPU {owner}", 32) for owner in owners]
    key_columns = max(1, min(len(owners), int(inner / (max(map(ems, key_labels), default=0) + 3))))
    x_labels = [f"Time ({shown['time_unit']['name']})", *filter(None, [shown["caption"]])]
    below = _BOTTOM + _KEY_ROW * (math.ceil(len(owners) / key_columns) + len(x_labels) - 1)
    above = _TOP + _LANE * (lanes + note_rows)
    heights = [_PANEL / 3 if _is_zero(panel) else _PANEL for panel in panels]
    down = above + len(panels) * _TITLE + sum(heights) + below
    figure = _new_figure((width, down * size / 72), for_file=path is not None)

    def add_axes(top: float, height: float) -> Axes:
        place = (_LEFT / across, 1 - (top + height) / down, inner / across, height / down)
        axes = figure.add_axes(place, sharex=figure.axes[0] if figure.axes else None)
        axes.set_xlim(first / unit, (first + span) / unit)
        return axes

    for i, panel in enumerate(panels):
        axes = add_axes(above + (i + 1) * _TITLE + sum(heights[:i]), heights[i])
        _draw_bands(axes, boxes, unit)
        _draw_panel(axes, panel, unit, owners, size)
    axes.tick_params(labelbottom=True)
    axes.set_xlabel("\n".join(x_labels), fontsize=size, color=_INK)
    axes.xaxis.set_major_locator(MaxNLocator(max(3, int(inner / 5)), steps=[1, 2, 5, 10]))
    if boxes:
        axes = add_axes(_TOP, above - _TOP)
        axes.set_ylim(-lanes, note_rows)
        _draw_steps(axes, boxes, notes, unit, size)
    if owners:
        lines = [Line2D([], [], linewidth=1.6, **style) for style in owners.values()]
        key = {"handlelength": 1.4, "handletextpad": 0.5, "columnspacing": 1.2, "borderaxespad": 0.1}
        figure.legend(
            lines, key_labels, loc="lower center", ncols=key_columns, frameon=False, fontsize=0.9 * size, **key
        )
    if path is not None:
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # Journals refuse the default, Type 3.
            figure.savefig(path, dpi=300)
    return figure
