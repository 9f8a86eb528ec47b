from __future__ import annotations

import os
import signal
import subprocess
import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytest
from support import PATIENCE, outline, output_of, program, python, set_scenario, wait_until

import gpuscope


def recorder_pid(run: gpuscope.Run) -> int:
    return run._recorder._process.pid


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_block_is_recorded_with_its_gpu() -> None:
    set_scenario({}, {"utilization": 80, "processes": [{"pid": os.getpid(), "memory_mib": 512}]})
    with gpuscope.record(interval="50ms") as run, gpuscope.step("work"):
        assert run.running and not run.report["complete"]
        wait_until(lambda: "work" in run.samples("gpu-processes")["step"])
    assert run.report["complete"] and not run.running and run.failure is None
    assert run.path.parent == Path.cwd() and os.listdir() == [run.path.name]
    assert (run.report["pid"], run.report["interval_seconds"]) == (os.getpid(), 0.05)
    assert run.gpus()["used_by_job"] == [False, True]
    assert run.steps()["utilization_percent"] == [80]
    assert run.processes()[0]["peak_gpu_memory_bytes"] == 2**29
    assert "GPUSCOPE_MARKS" not in os.environ


def test_a_strangers_load_is_not_credited_to_the_steps() -> None:
    with gpuscope.record() as run, gpuscope.step("work"):
        wait_until(lambda: "work" in run.samples()["step"])
    assert run.steps()["utilization_percent"] == [None]
    assert "from other processes" in run.plot("a.svg", panels="power", steps=False).axes[0].get_xlabel()


def test_an_error_stops_the_recording_and_goes_on_its_way() -> None:
    with pytest.raises(ZeroDivisionError), gpuscope.record() as run, gpuscope.step("divide"):
        print(1 / 0)
    assert run.report["complete"]
    assert outline(run) == [("divide", None)]


def test_start_and_stop_hold_across_a_change_of_directory(monkeypatch: pytest.MonkeyPatch) -> None:
    run = gpuscope.start("-a b.gpuscope")
    monkeypatch.chdir("..")
    assert gpuscope.stop() is run is run.stop()
    assert run.path == Path.cwd() / "work/-a b.gpuscope" and run.report["complete"]
    with pytest.raises(gpuscope.Error, match="Nothing is being recorded"):
        gpuscope.stop()


def test_an_earlier_recording_is_kept_unless_it_is_to_be_overwritten() -> None:
    gpuscope.start("a.gpuscope").stop()
    with pytest.warns(gpuscope.GpuscopeWarning, match="exists.*overwrite=True"):
        assert gpuscope.start("a.gpuscope").stop().path.name == "a-2.gpuscope"
    assert gpuscope.start("a.gpuscope", overwrite=True).stop().path.name == "a.gpuscope"


def test_another_process_is_followed_until_it_ends() -> None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        run = gpuscope.start(pid=other.pid)
        with pytest.raises(TimeoutError):
            run.wait(0.01)
    assert run.wait(PATIENCE).report["pid"] == other.pid


def test_chosen_gpus_of_the_machine_are_recorded_for_a_duration() -> None:
    # Long enough for the driver to answer on a busy machine.
    run = gpuscope.start(pid="machine", gpus=[1], duration=timedelta(seconds=5)).wait()
    assert (run.report["subject"], run.gpus()["gpu_index"]) == ("machine", [1])
    assert run.report["duration_seconds"] == pytest.approx(5)


def test_a_wait_without_an_end_is_refused() -> None:
    with gpuscope.record() as run, pytest.raises(gpuscope.Error, match="never ends"):
        run.wait()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"path": "absent/a.gpuscope"}, gpuscope.RecorderError, "did not start.*absent/a.gpuscope"),
        ({"pid": 4100009}, gpuscope.RecorderError, "no process 4100009"),
        ({"interval": 0.001}, gpuscope.RecorderError, "interval.*between 0.05s"),
        ({"interval": "soon"}, gpuscope.RecorderError, "soon"),
        ({"gpus": 5}, gpuscope.Error, "5"),
        ({"pid": None}, ValueError, "'self' or 'machine'"),
    ],
)
def test_a_start_that_fails_says_why(options: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        gpuscope.start(**options)
    assert os.listdir() == [] and "GPUSCOPE_MARKS" not in os.environ


@pytest.mark.parametrize(
    ("script", "words"),
    [("echo 'GLIBC_2.28 not found' >&2; exit 1", "GLIBC_2.28 not found"), ("kill -ILL $$", "killed by SIGILL")],
)
def test_a_broken_program_is_told_of(script: str, words: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GPUSCOPE_BIN", program("broken", "ulimit -c 0; " + script))
    with pytest.raises(gpuscope.RecorderError, match=words):
        gpuscope.start()


def test_without_a_driver_it_warns_and_records_the_host() -> None:
    set_scenario({}, faults={"nvmlInit": "driver_not_loaded"})
    with pytest.warns(gpuscope.GpuscopeWarning, match="GPUs are not being recorded"), gpuscope.record() as run:
        wait_until(lambda: run.samples("host"))
    assert run.report["complete"] and not run.gpus()


def test_a_death_is_told_when_it_happens_and_the_job_goes_on() -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", gpuscope.GpuscopeWarning)
        with gpuscope.record() as run:
            with gpuscope.step("before"):
                wait_until(run.steps)
            os.kill(recorder_pid(run), signal.SIGKILL)
            wait_until(lambda: not run.running)
            assert "killed by SIGKILL" in str(caught[0].message)
            with gpuscope.step("after"):
                assert not os.path.exists(os.environ["GPUSCOPE_MARKS"])
    assert len(caught) == 1
    assert run.steps()["step"] == ["before"] and not run.report["complete"]
    with pytest.raises(gpuscope.RecorderError, match="killed by SIGKILL"):
        run.stop()


def test_a_stop_from_outside_is_told_of() -> None:
    with pytest.warns(gpuscope.GpuscopeWarning, match="signal from outside"), gpuscope.record() as run:
        os.kill(recorder_pid(run), signal.SIGTERM)
        wait_until(lambda: not run.running)
    assert run.report["complete"] and run.failure is None


def test_a_death_is_told_where_warnings_are_errors(capfd: pytest.CaptureFixture[str]) -> None:
    with gpuscope.record() as run:
        os.kill(recorder_pid(run), signal.SIGKILL)
        wait_until(lambda: not run.running)
    assert "killed by SIGKILL" in capfd.readouterr().err


def test_the_recorder_stops_when_python_is_killed_though_a_worker_lives_on() -> None:
    script = python("""
        run = gpuscope.start("a.gpuscope")
        if os.fork():
            print(run._recorder._process.pid, flush=True)
        sys.stdin.read()
    """)
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout is not None
        recorder = int(job.stdout.readline())
        job.kill()
        wait_until(lambda: not is_alive(recorder))
    assert gpuscope.read("a.gpuscope").report["complete"]


def test_a_recording_that_was_never_stopped_is_whole_when_python_has_exited() -> None:
    recorder = int(output_of(python('print(gpuscope.start("a.gpuscope")._recorder._process.pid)')))
    assert not is_alive(recorder)
    assert gpuscope.read("a.gpuscope").report["complete"]


def test_ctrl_c_and_a_workers_exit_leave_the_recording_running() -> None:
    script = python("""
        signal.signal(signal.SIGINT, lambda *_: None)
        with gpuscope.record("a.gpuscope") as run, gpuscope.step("whole"):
            if os.fork() == 0:
                sys.exit()
            os.wait()
            os.killpg(0, signal.SIGINT)
            gpuscope.mark("later")
            while run.running and "later" not in run.steps()["step"]:
                time.sleep(0.05)
            print(run.running)
    """)
    assert output_of(script, start_new_session=True) == "True\n"
    assert outline(gpuscope.read("a.gpuscope")) == [("whole", None), ("later", "whole")]


def test_stop_does_not_wait_for_a_worker_and_a_worker_cannot_stop() -> None:
    script = python("""
        run = gpuscope.start()
        reading, writing = os.pipe()
        if os.fork() == 0:
            os.read(reading, 1)
            try:
                run.stop()
            except gpuscope.Error as error:
                print(error)
            sys.exit()
        print(run.stop().report["complete"], flush=True)
        os.write(writing, b".")
        os.wait()
    """)
    assert output_of(script).startswith("True\nOnly the process that started")


def test_a_hung_driver_keeps_neither_start_nor_stop_waiting() -> None:
    set_scenario({}, faults={"nvmlInit": "hang"})
    with pytest.warns(gpuscope.GpuscopeWarning, match="driver"):
        run = gpuscope.start().stop()
    assert run.report["complete"]


@pytest.mark.parametrize(
    ("error", "status"), [(MemoryError(), 1), (KeyboardInterrupt(), 130), (SystemExit(3), 3), (SystemExit(), None)]
)
def test_a_block_that_fails_is_no_faster_for_it(error: BaseException, status: int | None) -> None:
    whole = gpuscope.start().stop()
    with pytest.raises(type(error)), gpuscope.record() as run:
        raise error
    assert run.report["exit_code"] == status
    assert (gpuscope.compare(whole, run).outcome == "unknown") == (status is not None)


def test_a_run_whose_file_was_overwritten_does_not_pass_for_the_new_one() -> None:
    old = gpuscope.start("a.gpuscope").stop()
    read = gpuscope.read("a.gpuscope")
    new = gpuscope.start("a.gpuscope", overwrite=True).stop()
    for use in (old.steps, read.samples, lambda: old.save("b.gpuscope"), lambda: gpuscope.compare(old, new)):
        with pytest.raises(gpuscope.Error, match="has been replaced"):
            use()
    assert new.report["complete"]


def test_an_unfinished_run_can_be_saved() -> None:
    with gpuscope.record() as run:
        gpuscope.mark("load")
        wait_until(lambda: len(run.steps()))
        assert list(gpuscope.read(run.save("copy.gpuscope")).steps()["step"]) == ["load"]


def test_a_command_in_a_message_is_not_reworded() -> None:
    Path("empty.csv").touch()
    with pytest.raises(gpuscope.Error, match=" --format=csv"):
        gpuscope.read("empty.csv")
