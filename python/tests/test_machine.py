import os
import sys
from pathlib import Path

import pytest
from support import output_of, program, python, set_scenario

import gpuscope
from gpuscope import _program


def test_devices_have_their_properties() -> None:
    devices = gpuscope.devices()
    assert devices["gpu_index"] == [0, 1]
    assert devices[0]["name"] == "NVIDIA H200"
    assert devices[0]["memory_total_bytes"] == 143771 * 2**20
    assert gpuscope.devices(devices[1]["uuid"])["gpu_index"] == [1]


def test_metrics_leave_the_unknown_unknown() -> None:
    busy, idle = gpuscope.metrics()
    assert (busy["utilization_percent"], busy["sm_active_percent"], busy["power_watts"]) == (90, 70, 500)
    assert (idle["utilization_percent"], idle["fan_percent"]) == (0, None)
    assert gpuscope.metrics(0, counters=False)["sm_active_percent"] == [None]


def test_processes_are_listed_by_gpu_and_an_empty_list_has_columns() -> None:
    (process,) = gpuscope.processes(counters=False)
    assert (process["gpu_index"], process["pid"], process["memory_bytes"]) == (0, 4100001, 2**31)
    assert gpuscope.processes([1], counters=False)["pid"] == []


def test_a_lost_gpu_keeps_its_row_and_its_processes_are_said_to_be_unknown() -> None:
    set_scenario({}, {"faults": {"readings": "gpu_is_lost"}})
    lost = gpuscope.metrics(counters=False)[1]
    assert (lost["status"], lost["power_watts"]) == ("lost", None)
    with pytest.warns(gpuscope.GpuscopeWarning, match="GPU 1 are not all known: lost") as caught:
        gpuscope.processes(counters=False)
    assert caught[0].filename == __file__


def test_pick_gives_the_free_gpu() -> None:
    assert gpuscope.pick(memory=2**30) == gpuscope.devices(1)["uuid"]
    with pytest.raises(gpuscope.Error):
        gpuscope.pick(2)


def test_a_driver_fault_is_an_error_with_its_cause(capsys: pytest.CaptureFixture[str]) -> None:
    set_scenario({}, faults={"nvmlInit": "version_mismatch"})
    with pytest.raises(gpuscope.Error, match="Version mismatch.*reboot"):
        gpuscope.devices()
    assert "failed" in gpuscope.doctor()["status"]
    assert "Version mismatch" in capsys.readouterr().out


def test_gpus_that_are_not_there_are_refused() -> None:
    with pytest.raises(gpuscope.Error, match="7"):
        gpuscope.metrics([0, 7])
    with pytest.raises(ValueError, match="list of GPUs is empty"):
        gpuscope.metrics([])


def test_the_program_is_looked_for_in_order(monkeypatch: pytest.MonkeyPatch) -> None:
    on_path, bundled, chosen = (program(name, "") for name in ("gpuscope", "bundled", "chosen"))
    monkeypatch.setenv("PATH", os.getcwd())
    monkeypatch.setenv("GPUSCOPE_BIN", "./chosen")
    monkeypatch.setattr(_program, "BUNDLED", bundled)
    assert gpuscope.binary() == chosen
    Path(chosen).unlink()
    with pytest.raises(gpuscope.Error, match="GPUSCOPE_BIN is './chosen', which is not a program"):
        gpuscope.binary()
    monkeypatch.delenv("GPUSCOPE_BIN")
    assert gpuscope.binary() == bundled
    Path(bundled).unlink()
    assert gpuscope.binary() == on_path
    Path(on_path).unlink()
    with pytest.raises(gpuscope.Error, match="not found.*GPUSCOPE_BIN"):
        gpuscope.binary()


def test_another_program_is_not_believed(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GPUSCOPE_BIN", program("other", """echo '{"schema": 2}'"""))
    with pytest.raises(gpuscope.Error, match="same version"):
        gpuscope.devices()


def test_the_package_has_the_programs_version() -> None:
    assert output_of([gpuscope.binary(), "--version"]).split() == ["gpuscope", gpuscope.__version__]


def test_it_needs_no_other_package_and_names_the_one_that_is_missing() -> None:
    script = python("""
        with gpuscope.record(sync=True) as run, gpuscope.step("work"):
            pass
        print(run.steps()["step"], "libnvidia-ml" in open("/proc/self/maps").read())
        for call in run.plot, run.steps().to_pandas:
            try:
                call()
            except ImportError as error:
                print(error)
    """)
    assert output_of([sys.executable, "-S", script[-1]]).splitlines() == [
        "['work'] False",
        "A plot needs matplotlib: pip install matplotlib",
        "A data frame needs pandas: pip install pandas",
    ]
