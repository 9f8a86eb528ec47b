"""The split of GPU memory, with stand-ins for the frameworks and for the driver's list of contexts."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from support import PATIENCE, output_of, python, set_scenario, wait_until

import gpuscope
from gpuscope import _memory
from gpuscope._program import binary

GIB = 2**30


def pytorch(live: int, held: int, peak: int) -> Any:
    stats = {"allocated_bytes": {"all": {"current": live, "peak": peak}}, "reserved_bytes": {"all": {"current": held}}}
    return SimpleNamespace(memory_stats_as_nested_dict=lambda ordinal: stats)


def cupy(live: int, held: int, switches: list[int]) -> Any:
    runtime = SimpleNamespace(getDevice=lambda: 0, setDevice=switches.append)
    pool = SimpleNamespace(used_bytes=lambda: live, total_bytes=lambda: held)
    return SimpleNamespace(cuda=SimpleNamespace(runtime=runtime), get_default_memory_pool=lambda: pool)


def figures(ordinal: int = 0) -> list[str]:
    return [line.rpartition("\t")[2] for line in _memory._lines({ordinal: "GPU-a"}).splitlines()]


def test_each_framework_is_asked_in_its_own_way(monkeypatch: pytest.MonkeyPatch) -> None:
    assert figures() == []
    stats = {"bytes_in_use": 1, "pool_bytes": 60, "peak_bytes_in_use": 4}
    device = SimpleNamespace(local_hardware_id=0, memory_stats=lambda: stats)
    bridge = SimpleNamespace(_backends={"cuda": SimpleNamespace(local_devices=lambda: [device])})
    monkeypatch.setitem(sys.modules, "jax._src.xla_bridge", bridge)
    assert figures() == ["GPU-a 1 59 4"]
    assert figures(1) == []
    bridge._backends = {}
    monkeypatch.setitem(sys.modules, "torch.cuda", pytorch(2, 10, 7))
    assert figures() == ["GPU-a 2 8 7"]
    switches: list[int] = []
    monkeypatch.setitem(sys.modules, "cupy", cupy(3, 5, switches))
    assert (figures(), switches) == (["GPU-a 5 10 -1"], [])
    assert (figures(2), switches) == (["GPU-a 5 10 -1"], [2])


def test_a_framework_that_fails_is_left_out(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "torch.cuda", SimpleNamespace())  # as while it is being imported
    monkeypatch.setitem(sys.modules, "cupy", cupy(3, 5, []))
    assert figures() == ["GPU-a 3 2 -1"]


def test_a_recording_has_the_split_and_tells_of_a_large_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    set_scenario({"utilization": 90, "processes": [{"pid": os.getpid(), "memory_mib": 23 * 1024}]})
    uuid = gpuscope.devices()[0]["uuid"]
    monkeypatch.setattr(_memory, "_gpus_in_use", lambda: {0: uuid})
    monkeypatch.setitem(sys.modules, "torch.cuda", pytorch(20 * GIB, 22 * GIB, 21 * GIB))
    with gpuscope.record() as run:
        wait_until(lambda: any(row["tensor_bytes"] for row in run.memory()))
        monkeypatch.setitem(sys.modules, "torch.cuda", pytorch(GIB // 32, 22 * GIB, 21 * GIB))
    parts = {row["moment"]: (row["tensor_bytes"], row["cache_bytes"], row["rest_bytes"]) for row in run.memory()}
    assert parts == {"fullest": (20 * GIB, 2 * GIB, GIB), "last": (GIB // 32, 22 * GIB - GIB // 32, GIB)}
    (finding,) = (row for row in run.findings() if row["id"] == "memory-cached")
    assert finding["severity"] == "info"
    assert run.report["recorder"]["ignored_marks"] == 0
    assert run.report["steps"] == []


def test_nothing_is_imported_and_a_fork_exits_at_once() -> None:
    script = """
        import threading
        gpuscope.start()
        if (child := os.fork()) == 0:
            sys.exit(0)
        print(os.waitpid(child, 0)[1], {"torch", "cupy", "jax"} & set(sys.modules), threading.active_count())
    """
    assert output_of(python(script)) == "0 set() 2\n"  # The second thread listens to the recorder.


TRACED = """
import ctypes, json, os, sys, time, types

uuid, scenario = sys.argv[1], os.environ["GPUSCOPE_FAKE_SCENARIO"]
with open(scenario + ".draft", "w") as file:
    json.dump({"gpus": [{"processes": [{"pid": os.getpid(), "memory_mib": 4096}]}]}, file)
os.replace(scenario + ".draft", scenario)

def describe(buffer, device):
    buffer.raw = bytes.fromhex(uuid[4:].replace("-", ""))

def stats(ordinal):
    asked.append(ordinal)
    live = {"current": 1 << 30, "peak": 2 << 30}
    return {"allocated_bytes": {"all": live}, "reserved_bytes": {"all": {"current": 3 << 30}}}

asked = []
cuda, tracer = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])
ctypes.CDLL = lambda name, mode: types.SimpleNamespace(
    cuDeviceGetCount=cuda.cuDeviceGetCount,
    cuDeviceGet=cuda.cuDeviceGet,
    cuDevicePrimaryCtxGetState=lambda device, flags, active: active.__setitem__(0, device == 0),
    cuDeviceGetUuid=describe,
)
sys.modules["torch.cuda"] = types.SimpleNamespace(memory_stats_as_nested_dict=stats)
cuda.cuInit(0)
tracer.InitializeInjection()  # The real driver calls this.
while len(asked) < 20:
    time.sleep(0.05)
if os.fork() == 0:
    sys.exit(0)
print(os.wait()[1], "gpuscope" in sys.modules)
"""


def test_a_traced_job_tells_its_split_without_the_package() -> None:
    Path("job.py").write_text(TRACED)
    job = [sys.executable, "-Wignore", "job.py", gpuscope.devices()[0]["uuid"]]
    command = [binary(), "run", "--quiet", "--trace", "-o", "job.gpuscope", "--", *job]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    assert done.stdout == "0 False\n"
    assert all(line.startswith("gpuscope: ") for line in done.stderr.splitlines())
    fullest = gpuscope.read("job.gpuscope").memory()[0]
    assert (fullest["tensor_bytes"], fullest["cache_bytes"], fullest["rest_bytes"]) == (GIB, 2 * GIB, GIB)
