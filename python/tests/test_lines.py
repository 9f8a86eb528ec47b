"""Lines of code, and tracing. The fake GPU is idle, so whatever the job does keeps it waiting."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import ROOT, output_of, python, set_scenario, wait_until

import gpuscope

TRACING = ROOT / "build/release/tests/fake_driver/tracing"


def put_on_idle_gpu(pid: int) -> None:
    set_scenario({"utilization": 3, "processes": [{"pid": pid, "memory_mib": 2048, "utilization": 3}]})


@gpuscope.step("prepare")
def prepare() -> None:
    time.sleep(1)


def test_the_line_that_the_gpu_waits_for_is_in_the_table_of_the_run_and_of_its_step() -> None:
    put_on_idle_gpu(os.getpid())

    def is_seen() -> bool:
        prepare()
        return "prepare" in run.steps()["step"] and "prepare" in run.hotspots()["function"]

    with gpuscope.record() as run:
        wait_until(is_seen)
    top = run.hotspots("prepare")[0]
    assert (top["file"], top["function"], top["code"]) == (__file__, "prepare", "time.sleep(1)")
    assert top["line"] in run.hotspots()["line"]
    assert not any("/gpuscope/_" in file for file in run.hotspots()["file"])
    assert str(run.hotspots().to_pandas()["line"].dtype) == "Int64"
    with pytest.raises(KeyError, match="no step 'other'"):
        run.hotspots("other")


def test_without_stacks_the_table_is_empty() -> None:
    with gpuscope.record(stacks=False) as run:
        wait_until(lambda: run.samples("job"))
    assert not run.report["has_stacks"]
    assert len(run.hotspots()) == 0 and "code" in run.hotspots().columns


def test_cells_have_their_numbers_and_their_text() -> None:
    cells = [
        "import gpuscope, time\ndef early():\n    time.sleep(1)",
        "secret = 'This cell never runs in a recording.'",
        """def until_seen(work, file):
    while True:
        work()
        if file in gpuscope._run._runs[-1].hotspots()["file"]:
            return""",
        "run = gpuscope.start('a.gpuscope'); until_seen(early, 'Cell 1')",
        "def late():\n    time.sleep(2)\nuntil_seen(late, 'Cell 5')\nrun.stop();",
        "%%gpuscope magic --show none\n\ndef inside():\n    time.sleep(3)\nuntil_seen(inside, 'Cell 6')",
    ]
    Path("cells.json").write_text(json.dumps(cells))
    script = """
        import json, IPython
        scenario = {"gpus": [{"utilization": 3, "processes": [{"pid": os.getpid(), "memory_mib": 2048}]}]}
        open(os.environ["GPUSCOPE_FAKE_SCENARIO"], "w").write(json.dumps(scenario))
        shell = IPython.InteractiveShell.instance(ipython_dir=os.getcwd())
        gpuscope.load_ipython_extension(shell)
        for cell in json.load(open("cells.json")):
            shell.run_cell(cell, store_history=True).raise_error()
        assert not shell.ast_transformers
        rows = [*shell.user_ns["run"].hotspots(), *shell.user_ns["magic"].hotspots()]
        print(json.dumps([[row["file"], row["line"], row["code"]] for row in rows]))
    """
    found = json.loads(output_of(python(script)).splitlines()[-1])
    for line in (["Cell 1", 3, "time.sleep(1)"], ["Cell 5", 2, "time.sleep(2)"], ["Cell 6", 4, "time.sleep(3)"]):
        assert line in found
    assert b"never runs" not in Path("a.gpuscope").read_bytes()


def test_only_the_recorder_is_allowed_to_read_us_and_our_forks_and_only_while_it_records(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    """Few test machines have Yama, so this looks at what the kernel is told."""
    from gpuscope import _ptrace

    allowed = []
    monkeypatch.setattr(_ptrace, "_prctl", lambda: lambda option, pid, *rest: allowed.append(pid))
    with gpuscope.record() as outer:
        with gpuscope.record() as inner:
            assert allowed[-1] == inner._recorder._process.pid
        assert allowed[-1] == outer._recorder._process.pid
        allowed.clear()
        _ptrace._after_fork()
        assert allowed == [outer._recorder._process.pid]
    assert allowed[-1] == 0
    allowed.clear()
    _ptrace._after_fork()
    with gpuscope.record(pid="machine"), gpuscope.record(stacks=False):
        assert not allowed


def test_why_names_the_line_of_a_running_job(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path / "work"))
    allow_all = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)"  # for Yama
    Path("job.py").write_text(f"import time\n{allow_all}\nprint(flush=True)\nwhile True:\n    time.sleep(0.01)\n")
    with subprocess.Popen([sys.executable, "job.py"], stdout=subprocess.PIPE) as job:
        try:
            assert job.stdout and job.stdout.readline()
            put_on_idle_gpu(job.pid)
            command = [gpuscope.binary(), "why", str(job.pid), "--duration=2s"]
            wait_until(lambda: "job.py:5  time.sleep(0.01)" in output_of(command))
        finally:
            job.kill()
    assert os.listdir() == ["job.py"]


def test_a_trace_ends_with_its_recording_and_cannot_begin_once_cuda_has(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("VIRTUAL_ENV", str(TRACING / "venv"))
    script = f"""
        import ctypes
        cuda = ctypes.CDLL({str(TRACING / "libcuda.so.1")!r}, mode=os.RTLD_GLOBAL)
        cuda.fake_kernel.restype = ctypes.c_bool
        before = dict(os.environ)
        with gpuscope.record("a.gpuscope", trace=True):
            cuda.cuInit(0)
            assert cuda.fake_kernel()
        assert dict(os.environ) == before
        while cuda.fake_kernel():
            time.sleep(0.05)
        try:
            gpuscope.record(trace=True)
        except gpuscope.Error as error:
            print(error)
    """
    assert "Restart Python" in output_of(python(script))
    assert [(each["name"], each["count"]) for each in gpuscope.read("a.gpuscope").report["trace"]["kernels"]] == [
        ("one", 1)
    ]


def test_a_trace_without_cuda_says_so_and_another_process_cannot_be_traced() -> None:
    warning = pytest.warns(gpuscope.GpuscopeWarning, match="trace had no effect")
    with warning, gpuscope.record(trace=True), pytest.raises(gpuscope.Error, match="already traces"):
        gpuscope.record(trace=True)
    assert "CUDA_INJECTION64_PATH" not in os.environ
    with pytest.raises(ValueError, match="Only this process"):
        gpuscope.record(pid="machine", trace=True)
