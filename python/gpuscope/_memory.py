"""Tells a recorder how much GPU memory PyTorch, CuPy and JAX use for live tensors, and how much they have cached.

The tracing library has a copy of this file, and runs it in jobs that have never heard of gpuscope. So it needs only the
standard library. It imports no framework, starts neither CUDA nor a context, and prints nothing.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import sys
import time
from typing import Any

_PERIOD_SECONDS = 0.1
# Of the time. It holds the GIL while it reads, and CuPy walks all its arrays for that.
_MOST_CPU_SHARE = 0.005
# Figures that have not changed are sent again after this time, and the list of GPUs is read again.
_REPEAT_SECONDS = 1.0
# The marks file has been gone for this many writes, so its recording is over.
_MOST_FAILED_WRITES = 100


def _pytorch(cuda: Any, ordinal: int) -> tuple[int, int, int]:
    stats = cuda.memory_stats_as_nested_dict(ordinal)  # It is empty until PyTorch has started CUDA.
    live = stats["allocated_bytes"]["all"]
    return live["current"], stats["reserved_bytes"]["all"]["current"], live["peak"]


def _cupy(cupy: Any, ordinal: int) -> tuple[int, int, int]:
    if cupy.cuda.runtime.getDevice() != ordinal:  # This thread's own. Setting it back could create a context.
        cupy.cuda.runtime.setDevice(ordinal)
    pool = cupy.get_default_memory_pool()
    return pool.used_bytes(), pool.total_bytes(), -1


def _jax(bridge: Any, ordinal: int) -> tuple[int, int, int]:
    # JAX has no public way to list its devices without starting.
    stats = next(each for each in bridge._backends["cuda"].local_devices() if each.local_hardware_id == ordinal)
    stats = stats.memory_stats()
    return stats["bytes_in_use"], stats["pool_bytes"], stats["peak_bytes_in_use"]


# By module. Each gives the bytes that are live, those that are held in all, and the most that were live or else -1.
_FRAMEWORKS = {"torch.cuda": _pytorch, "cupy": _cupy, "jax._src.xla_bridge": _jax}


def _gpus_in_use() -> dict[int, str]:
    """The UUIDs of those on which this process has a context, by CUDA's number."""
    import ctypes

    cuda = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    count, flags, device, active = (ctypes.pointer(ctypes.c_int()) for _ in range(4))
    uuid = ctypes.create_string_buffer(16)
    found = {}
    # This fails before a framework has called cuInit, and in a forked child of a process that had.
    for ordinal in range(0 if cuda.cuDeviceGetCount(count) else count[0]):
        failed = cuda.cuDeviceGet(device, ordinal) or cuda.cuDevicePrimaryCtxGetState(device[0], flags, active)
        if not failed and active[0] and not cuda.cuDeviceGetUuid(uuid, device[0]):
            text = uuid.raw.hex()
            found[ordinal] = f"GPU-{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
    return found


def _lines(gpus: dict[int, str]) -> str:
    """As src/record/framework_memory.hpp describes them."""
    lines = ""
    for ordinal, uuid in gpus.items():
        figures = []
        for name, read in _FRAMEWORKS.items():
            with contextlib.suppress(Exception):  # It is not loaded, has not started, or has another allocator.
                if (own := read(sys.modules[name], ordinal))[1] > 0 or own[2] > 0:
                    figures.append(own)
        live, held = sum(own[0] for own in figures), sum(own[1] for own in figures)
        if figures:
            peak = figures[0][2] if len(figures) == 1 else -1
            lines += f"0\tpid:{os.getpid()}\tmemory\t{uuid} {live} {max(held - live, 0)} {peak}\n"
    return lines


class MemoryReporter:
    """It writes to a marks file. Its thread is unknown to `threading`, so nothing in the job lists it or joins it."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._pid = os.getpid()
        self._failed_writes = 0
        self._exiting = False
        self._go_on, self._running = _thread.allocate_lock(), _thread.allocate_lock()
        self._go_on.acquire()
        self._running.acquire()
        atexit.register(self._at_exit)

    def start(self) -> MemoryReporter:
        try:
            _thread.start_new_thread(self.run, ())
        except RuntimeError:  # There is no room for another thread.
            self._running.release()
        return self

    def stop(self) -> None:
        """Waits for a last reading."""
        if os.getpid() == self._pid:  # A forked child has no such thread.
            with contextlib.suppress(RuntimeError):  # It was stopped before.
                self._go_on.release()
            if self._running.acquire(timeout=1):
                self._running.release()
        atexit.unregister(self._at_exit)

    def _at_exit(self) -> None:
        # When Python shuts down it kills other threads, and one that is inside a framework can abort the process.
        self._exiting = True
        self.stop()

    def run(self) -> None:
        gpus: dict[int, str] = {}
        sent, due, pause, last = "", 0.0, 0.0, False
        while not last and self._failed_writes < _MOST_FAILED_WRITES:
            last = self._go_on.acquire(timeout=pause)
            began = time.thread_time()
            with contextlib.suppress(Exception):  # The driver is not loaded, or memory is short.
                if not self._exiting and any(name in sys.modules for name in _FRAMEWORKS):
                    if last or not gpus or time.monotonic() >= due:
                        gpus, sent, due = _gpus_in_use(), "", time.monotonic() + _REPEAT_SECONDS
                    if (lines := _lines(gpus)) != sent:
                        self._write(sent := lines)
            pause = min(max(_PERIOD_SECONDS, (time.thread_time() - began) / _MOST_CPU_SHARE), 3 * _REPEAT_SECONDS)
        self._running.release()

    def _write(self, lines: str) -> None:
        self._failed_writes += 1
        descriptor = os.open(self._file, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            os.write(descriptor, lines.encode())
        finally:
            os.close(descriptor)
        self._failed_writes = 0


if __name__ == "gpuscope in a traced job":  # See src/injected/python_memory.cpp.
    with contextlib.suppress(Exception):  # There is no marks file, or Python is shutting down.
        MemoryReporter(os.environ["GPUSCOPE_MARKS"]).run()
