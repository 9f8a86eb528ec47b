from __future__ import annotations

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import DATA

import gpuscope


def titles(figure: Figure) -> list[str]:
    return [title for axes in figure.axes if (title := axes.get_title("left"))]


def step_names(figure: Figure) -> list[str]:
    return sorted(text.get_text() for text in figure.axes[-1].texts)


def log(readings: Iterable[tuple[float, int, float]], steps: Iterable[tuple[float, str]] = ()) -> gpuscope.Recording:
    """CudaMon's files, of seconds, GPUs and watts."""
    rows = (f"{1750000000 + seconds},{gpu},{watts * 1000}\n" for seconds, gpu, watts in readings)
    Path("a_device_metrics.csv").write_text("timestamp,device_index,power_usage_mw\n" + "".join(rows))
    events = (f'{1750000000 + seconds},1,"{name}"\n' for seconds, name in steps)
    Path("a_events.csv").write_text("timestamp,root_pid,step\n" + "".join(events))
    return gpuscope.read("a")


def test_every_panel_is_drawn_on_one_axis_with_the_recordings_values() -> None:
    demo = gpuscope.read("demo:analysis")
    figure = demo.plot("a.pdf")
    assert titles(figure) == [
        "GPU utilisation (%)",
        "GPU memory (GiB)",
        "GPU temperature (°C)",
        "GPU power (W)",
        "CPU (cores)",
        "Host memory (GiB)",
        "Host disk (MiB/s)",
        "Host network (KiB/s)",
    ]
    assert step_names(figure) == ["clustering", "load", "neighbours", "normalise", "pca", "restart ×4"]
    assert len({axes.get_xlim() for axes in figure.axes}) == 1
    memory = np.array(demo.samples()["memory_used_bytes"]) / 2**30
    assert np.array_equal(figure.axes[1].lines[0].get_ydata(), memory)
    assert np.nanmedian(np.asarray(figure.axes[4].lines[0].get_ydata())) == pytest.approx(1, abs=0.2)
    (job_cores,) = figure.axes[4].collections[-1].get_paths()
    most = max(filter(None, demo.samples("job")["cpu_percent"])) / 100  # It is the first reading.
    assert np.asarray(job_cores.vertices)[:, 1].max() == pytest.approx(most, rel=1e-4)
    assert b"/Type3" not in Path("a.pdf").read_bytes()


def test_no_text_overlaps_or_leaves_a_figure_of_one_column() -> None:
    figure = gpuscope.read("demo:analysis").plot(panels=["utilization", "cpu"], width=3.4, font_size=6)
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[-1].texts]
    for axes in figure.axes[:2]:
        legend = axes.get_legend()
        assert legend is not None
        title = next(child for child in axes.get_children() if str(child).endswith(f"{axes.get_title('left')!r})"))
        boxes += [legend.get_window_extent(), title.get_window_extent()]
    assert len(boxes) == 10
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.y1 <= figure.bbox.y1 for box in boxes)


def test_names_are_not_taken_for_formulas() -> None:
    figure = log([(t, 0, 100) for t in range(20)], [(0, r"$\frac{$ cost"), (10, "x" * 100)]).plot("a.svg")
    assert step_names(figure) == [r"$\frac{$ cost", "x" * 31 + "…"]


def test_short_steps_that_take_turns_share_a_box() -> None:
    turns = [(500 + 4 * i, "backward" if i % 2 else "forward") for i in range(100)]
    recording = log([(t, 0, 100) for t in range(1200)], [(0, "load"), *turns, (900, "save")])
    assert step_names(recording.plot("a.svg")) == ["forward, backward ×50", "load", "save"]


def test_a_gap_stays_one_and_a_peak_survives_a_long_recording() -> None:
    readings = [(t, 0, 600 if t == 7777 else 100) for t in range(20000) if not 12000 < t < 13000]
    (axes,) = log(readings).plot("a.svg").axes
    hours, watts = np.asarray(axes.lines[0].get_xydata()).T
    assert axes.get_xlabel() == "Time (h)" and len(watts) < 10000
    assert hours[np.nanargmax(watts)] * 3600 == pytest.approx(7777)
    assert list(hours[np.isnan(watts)] * 3600) == pytest.approx([13000])


def test_several_gpus_are_told_apart_and_can_be_chosen() -> None:
    recording = log((t, gpu, 100 * (gpu + 1)) for t in range(5) for gpu in range(3))
    figure = recording.plot("a.svg", gpus=[0, 2])
    assert [text.get_text() for text in figure.legends[0].texts] == ["GPU 0", "GPU 2"]
    lines = figure.axes[0].lines
    assert [np.asarray(line.get_ydata()).max() for line in lines] == [100, 300]
    assert lines[0].get_color() != lines[1].get_color()
    with pytest.raises(gpuscope.Error, match="GPUs are: 0, 1, 2"):
        recording.plot(gpus=3)


def test_panels_without_readings_are_left_out_or_told_of() -> None:
    cudamon = gpuscope.read(DATA / "logs/run")
    with pytest.warns(gpuscope.GpuscopeWarning, match="no readings for 'disk'"):
        figure = cudamon.plot("a.svg", panels=["memory_utilization_percent", "disk"], steps=False)
    assert titles(figure) == ["GPU memory busy (%)"] and len(figure.axes) == 1
    with pytest.raises(gpuscope.Error, match="no readings to plot"):
        cudamon.plot(panels="host")
    with pytest.raises(gpuscope.Error, match="no panel 'watts'"):
        cudamon.plot(panels="watts")
