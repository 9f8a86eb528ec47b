import csv
import json
from pathlib import Path

import pandas
import pytest
from support import DATA

import gpuscope
from gpuscope._table import from_csv

STEPS = ["load", "normalise", "pca", "neighbours", "clustering", "restart"]


@pytest.fixture
def demo() -> gpuscope.Recording:
    return gpuscope.read("demo:analysis")


def test_the_tables_say_what_the_report_says(demo: gpuscope.Recording) -> None:
    assert demo.steps()["step"] == STEPS
    pca, reported = demo.steps()[2], demo.report["steps"][2]
    power = reported["gpus"][0]["metrics"]["power_watts"]
    assert (pca["verdict"], pca["power_watts"]) == (reported["verdict"], power["mean"])
    row = {"step": "pca", "source": "gpu", "host": demo.report["hostname"], "gpu_index": 0}
    assert {**row, "metric": "power_watts", **power} in list(demo.statistics())
    assert "fan_percent" not in demo.statistics()["metric"]
    spin = next(row for row in demo.findings() if row["id"] == "cpu-spin")
    assert spin["gpus"] == [0] and spin["advice"]
    assert demo.verdict in demo.summary() and repr(demo.summary()).count("\n") > 10
    assert len(demo.summary(all=True)) > len(demo.summary())


def test_several_gpus_give_a_step_their_mean_and_their_highest_peak() -> None:
    rows = [f"2025-06-13 10:00:0{second},{gpu},{gpu * 50},{gpu + 1}" for second in range(4) for gpu in (0, 1)]
    Path("a_device_metrics.csv").write_text(
        "timestamp,device_index,gpu_utilization_pct,memory_used_bytes\n" + "\n".join(rows) + "\n"
    )
    Path("a_events.csv").write_text("timestamp,root_pid,step\n2025-06-13 10:00:01,1,fit\n")
    (step,) = gpuscope.read("a").steps()
    assert (step["utilization_percent"], step["peak_memory_bytes"], step["power_watts"]) == (25, 2, None)


def test_frames_have_types_that_do_not_depend_on_the_values(demo: gpuscope.Recording) -> None:
    frame = demo.samples().to_pandas()
    assert frame.groupby("step")["utilization_percent"].mean()["neighbours"] > 90
    assert frame["fan_percent"].isna().all() and frame["fan_percent"].dtype == "float64"
    assert abs(frame["time"][0] - pandas.Timestamp(demo.report["start_time"])) < pandas.Timedelta(seconds=1)
    events = demo.samples("events").to_pandas()
    types = {name: str(events[name].dtype) for name in ("time", "seconds", "gpu_index", "text")}
    assert events.empty
    assert types == {"time": "datetime64[ns, UTC]", "seconds": "float64", "gpu_index": "Int64", "text": "string"}
    for table in (demo.steps(), demo.findings(), demo.gpus(), demo.processes(), gpuscope.devices()):
        assert table.to_pandas().shape == (len(table), len(table.columns))


def test_a_traces_columns_keep_their_kinds() -> None:
    table = from_csv(b'process,steps,count,sampled,total_seconds\n"7","true",3,false,-0.5\n')
    assert table[0] == {"process": "7", "steps": "true", "count": 3, "sampled": False, "total_seconds": -0.5}
    assert list(map(str, table.to_pandas().dtypes)) == ["string", "string", "Int64", "boolean", "float64"]


def test_a_table_is_rows_and_columns_and_shows_text_as_text(monkeypatch: pytest.MonkeyPatch) -> None:
    table = gpuscope.Table({"name": ["<b>\x1b[2J", "plain"], "pid": [1, None], "cpu_percent": [0.123456, 3e6]})
    assert table[-1] == {"name": "plain", "pid": None, "cpu_percent": 3e6}
    assert table[:1][["pid"]] == gpuscope.Table({"pid": [1]})
    assert "<td>&lt;b&gt;\ufffd[2J</td>" in table._repr_html_()
    monkeypatch.setenv("COLUMNS", "20")
    assert repr(table).splitlines() == [
        "name     pid",
        "<b>\ufffd[2J  1",
        "plain    -",
        "",
        "name     cpu_percent",
        "<b>\ufffd[2J  0.1%",
        "plain    3000000.0%",
    ]
    with pytest.raises(KeyError, match="There are: name, pid"):
        table["nmae"]


@pytest.mark.parametrize(
    ("column", "value", "shown"),
    [
        ("peak_memory_bytes", 26284457984, "24.5 GiB"),
        ("peak_gpu_memory_bytes_before", 1023 * 2**20, "0.999 GiB"),
        ("rest_bytes", -2048, "-2 KiB"),
        ("cache_bytes", 0, "0 B"),
        ("read_bytes_per_second", 3538058.0, "3.37 MiB/s"),
        ("seconds", 0.224, "224 ms"),
        ("duration_seconds", 6.927576, "6.9 s"),
        ("duration_seconds", 179.7, "3 min 0 s"),
        ("elapsed_seconds", 93784, "26 h 3 min"),
        ("cost_seconds", float("inf"), "inf"),
        ("energy_joules", 8963.293, "8.96 kJ"),
        ("power_watts", 327.666, "328 W"),
        ("duration_change_percent", -83.02, "-83.0%"),
        ("pid", 4100001, "4100001"),
        ("in_job", True, "True"),
    ],
)
def test_a_table_shows_units_and_keeps_numbers(column: str, value: float, shown: str) -> None:
    table = gpuscope.Table({column: [value]})
    assert repr(table) == f"{column}  {shown}" and f"<td>{shown}</td>" in table._repr_html_()
    assert table[0][column] == table.to_pandas()[column][0] == value


def test_a_statistic_shows_the_unit_of_its_metric() -> None:
    table = gpuscope.Table({"metric": ["memory_used_bytes", "power_watts"], "max": [2**30, 700]})
    assert repr(table).splitlines()[1:] == ["memory_used_bytes  1 GiB", "power_watts        700 W"]


def test_a_part_and_some_columns_can_be_read() -> None:
    part = gpuscope.read("demo:analysis", start=11, end="12s").samples(columns=["seconds", "step"])
    assert part.columns == ["seconds", "step"] and set(part["step"]) == {"pca"}
    assert 11 <= min(part["seconds"]) < max(part["seconds"]) <= 12


def test_an_old_recording_opens() -> None:
    recording = gpuscope.read(DATA / "recordings/v1.gpuscope")
    assert recording.steps() and recording.samples() and recording.statistics()


@pytest.mark.parametrize("name", ["run", "run_events.csv"])
def test_cudamons_files_open_and_become_a_recording(name: str) -> None:
    log = gpuscope.read(DATA / "logs" / name)
    assert log.steps()["step"][:2] == ["load", 'fit, "full" model']
    assert log.samples()["power_watts"][0] == 21.5
    assert gpuscope.read(log.save("saved.gpuscope")).samples() == log.samples()


def test_a_logs_open_questions_can_be_settled() -> None:
    Path("log.csv").write_text("03/06/2025 10:00:00, 5\n03/06/2025 10:00:01, 7\n")
    log = gpuscope.read("log.csv", columns=["timestamp", "utilization.gpu"], date_order="dmy", timezone="UTC")
    assert log.samples(columns=["time", "utilization_percent"])[1] == {
        "time": "2025-06-03T10:00:01.000Z",
        "utilization_percent": 7,
    }
    with pytest.raises(ValueError, match="Europe/Roma"):
        gpuscope.read("log.csv", timezone="Europe/Roma")


def test_what_cannot_be_read_fails_at_once(demo: gpuscope.Recording) -> None:
    Path("--help").write_bytes(bytes(range(128, 228)))
    for name in ("absent.gpuscope", "--help"):
        with pytest.raises(gpuscope.Error, match=name):
            gpuscope.read(name)
    with pytest.raises(gpuscope.Error, match="There are: gpus"):
        demo.samples("gpu")
    with pytest.raises(gpuscope.Error, match=r"^`start`: '-1s' is not a time.*'\.$"):
        gpuscope.read("demo:analysis", start=-1)
    with pytest.raises(ValueError, match="path is empty"):
        gpuscope.read("")


def test_files_are_written_and_none_is_lost(demo: gpuscope.Recording) -> None:
    with demo.to_csv("steps.csv", "steps").open() as file:
        assert {row["step"] for row in csv.DictReader(file)} == set(STEPS)
    assert "traceEvents" in json.loads(demo.export("a.trace.json").read_text())
    assert "neighbours" in demo.to_html("a.html").read_text(encoding="utf-8")
    run = gpuscope.start().stop()
    for write in (run.to_csv, run.to_html, run.save):
        Path("notes").write_text("mine")
        with pytest.raises(gpuscope.Error, match="exists.*overwrite=True"):
            write("notes")
        assert Path("notes").read_text() == "mine"
        assert write("notes", overwrite=True).stat().st_size > 100
    with pytest.raises(gpuscope.Error, match="whole"):
        gpuscope.read(run.path, end=1).save("part.gpuscope")
    with pytest.raises(gpuscope.Error, match="itself"):
        run.save(run.path, overwrite=True)


def test_two_runs_are_compared() -> None:
    comparison = gpuscope.compare(gpuscope.read("demo:starved"), "demo:starved-fixed")
    epoch = next(row for row in comparison.steps() if row["step"] == "epoch")
    assert comparison.outcome == "faster" and epoch["duration_seconds_after"] < epoch["duration_seconds_before"]
    assert "epoch" in comparison.summary() and "epoch" in comparison.to_html("a.html").read_text(encoding="utf-8")
    with pytest.raises(gpuscope.Error, match="whole file"):
        gpuscope.compare(gpuscope.read("demo:starved", start=5), "demo:starved-fixed")
