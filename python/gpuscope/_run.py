"""Starts and stops recordings."""

from __future__ import annotations

import atexit
import contextlib
import operator
import os
from typing import Literal

from ._cells import Cells, running_shell
from ._destinations import recordings
from ._errors import Error, RecorderError, warn
from ._memory import MemoryReporter
from ._program import Gpus, PathLike, Time, absolute, gpu_option, option, time_option
from ._program import run as run_program
from ._recorder import Recorder
from ._recording import Recording
from ._sync import synchronize
from ._trace import Trace, check_can_trace

Subject = Literal["self", "machine"]

_STOP_SECONDS = 60

_runs: list[Run] = []


def _status_of(error: BaseException | None) -> int:
    """What Python exits with after this error."""
    if isinstance(error, SystemExit):
        return error.code % 256 if isinstance(error.code, int) else int(error.code is not None)
    if isinstance(error, KeyboardInterrupt):
        return 130
    return int(error is not None and not isinstance(error, GeneratorExit))


class Run(Recording):
    """A recording that this process started. While it is under way, it can be read up to about a second ago."""

    def __init__(self, recorder: Recorder, sync: bool, includes_us: bool, at_end: contextlib.ExitStack) -> None:
        self._recorder = recorder
        self._at_end = at_end
        super().__init__([self._recorder.path])
        self._owner = os.getpid()
        self._sync = sync or bool(recorder.variables)  # A kernel that has not ended would be missing from a trace.
        self._includes_us = includes_us
        self._status = 0
        _runs.append(self)
        if self._recorder.marks_path:
            recordings.add(self._recorder.marks_path, sync)

    @property
    def running(self) -> bool:
        return self._recorder.running

    @property
    def failure(self) -> str | None:
        """Why the recorder ended before its time, or None."""
        return self._recorder.failure

    def stop(self) -> Run:
        """Ends the recording, and returns when its file is whole. It may be called again.

        Raises RecorderError if the recorder has died. What that had written can still be read.
        """
        self._check_owner()
        try:
            if self._sync and self.running:
                synchronize()
        finally:
            self._end()
        return self._checked()

    def wait(self, timeout: float | None = None) -> Run:
        """Waits until the `duration` is over, or the other process that is recorded has ended.

        Raises TimeoutError after `timeout` seconds, and the recording goes on.
        """
        self._check_owner()
        if timeout is None and self.running and not self._recorder.ends_by_itself:
            raise Error("This recording has no duration and follows no other process, so it never ends. Call stop().")
        if not self._recorder.wait(timeout):
            raise TimeoutError(f"{self.path} is still being recorded.")
        return self.stop()

    def _check_file(self) -> None:
        self._stamp = self._stamp or self._recorder.stamp
        super()._check_file()

    def _check_owner(self) -> None:
        if os.getpid() != self._owner:
            raise Error("Only the process that started a recording can end it. A worker can mark steps, and read it.")

    def _end(self) -> None:
        recordings.remove(self._recorder.marks_path)
        if self in _runs:
            _runs.remove(self)
        try:
            self._at_end.close()
        finally:
            self._recorder.ask_to_stop(self._status)
        self._recorder.wait(_STOP_SECONDS)
        self._files = [self._recorder.path]

    def _checked(self) -> Run:
        if self.running:
            raise RecorderError(f"The recorder has not finished {self.path} in {_STOP_SECONDS} s. Check its disk.")
        if self.failure:
            raise RecorderError(self.failure)
        return self

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: object = None, error: BaseException | None = None, trace: object = None) -> None:
        """Raises nothing of its own: a recorder's fault must not cost the job its results, or hide its error."""
        if os.getpid() != self._owner:
            return
        was_told = not self.running
        self._sync = self._sync and error is None
        self._status = _status_of(error) if self._includes_us else 0
        try:
            self.stop()
        except RecorderError as failure:
            if not was_told:
                warn(str(failure))

    def __repr__(self) -> str:
        state = "recording" if self.running else "failed" if self.failure else "finished"
        return f"<gpuscope.Run {self._files[0]!r}: {state}>"

    def _repr_html_(self) -> str | None:
        return None if self.running else super()._repr_html_()


def _launch(
    path: PathLike | None,
    pid: int | Subject,
    gpus: Gpus | None,
    interval: Time,
    duration: Time | None,
    sync: bool,
    overwrite: bool,
    stacks: bool,
    trace: bool,
    is_block: bool,
) -> Run:
    if isinstance(pid, bool) or not (pid in ("self", "machine") or hasattr(pid, "__index__")):
        raise ValueError(f"pid is {pid!r}. Give the number of a process, 'self' or 'machine'.")
    number = None if pid == "machine" else os.getpid() if pid == "self" else operator.index(pid)
    if path is not None and any("\ud800" <= letter <= "\udfff" for letter in absolute(path)):
        raise ValueError(f"The path {path!r} is not valid UTF-8. Give another.")
    if trace and number != os.getpid():
        raise ValueError("Only this process can be traced. Start another program with `gpuscope run --trace`.")
    if trace:
        check_can_trace()
    chosen = gpu_option(gpus)
    if chosen:
        run_program(["snapshot", "--brief", *chosen])  # The recorder would go on without a GPU that is not there.
    arguments = [
        *option("output", None if path is None else absolute(path)),
        *option("pid", number),
        *chosen,
        *time_option("interval", interval),
        *time_option("duration", duration),
        *option("force", bool(overwrite)),
        *option("no-stacks", not stacks),
        *option("trace", bool(trace)),
        # Or a notebook's cell that waits for the network would seem to wait for its user.
        *option("no-prompt", is_block and number == os.getpid()),
    ]
    reads_us = bool(stacks) and number == os.getpid()
    with contextlib.ExitStack() as at_end:
        code = None
        with contextlib.suppress(OSError):  # There is no place for a temporary file, so cells keep their file names.
            if reads_us and (shell := running_shell()):
                code = at_end.enter_context(contextlib.closing(Cells(shell))).file.fileno()
        recorder = Recorder(
            arguments,
            name_was_chosen=path is not None and not os.path.isdir(absolute(path)),
            ends_by_itself=duration is not None or number not in (None, os.getpid()),
            reads_us=reads_us,
            code=code,
        )
        if trace:
            at_end.callback(Trace(recorder.variables).end)
        if number == os.getpid() and recorder.marks_path:
            at_end.callback(MemoryReporter(recorder.marks_path).start().stop)
        return Run(recorder, sync, includes_us=number in (None, os.getpid()), at_end=at_end.pop_all())


def record(
    path: PathLike | None = None,
    *,
    pid: int | Subject = "self",
    gpus: Gpus | None = None,
    interval: Time = 0.2,
    duration: Time | None = None,
    sync: bool = False,
    overwrite: bool = False,
    stacks: bool = True,
    trace: bool = False,
) -> Run:
    """Records a block, also one that raises: `with gpuscope.record() as run:`.

    path: the file, or a folder for it. By default it is named by the program and the time, in the working directory.
        If it exists, the next free name is taken, unless `overwrite`. `run.path` says which.
    pid: the process to follow with its descendants, or "machine" for all that runs here.
    gpus: the job's GPUs, if they are not detected correctly; for the machine, the only ones to record.
    interval: between readings, in seconds or as text such as "200ms".
    duration: after this time the recording ends by itself.
    sync: whether steps wait for the GPU at their edges, unless they say otherwise.
    stacks: whether to sample the call stacks, from which `run.hotspots()` comes.
    trace: whether to time kernels, copies and waits, as `gpuscope run --trace` does. CUDA must not have started yet.

    Raises RecorderError if the recorder cannot start. If it dies later, a GpuscopeWarning says so at once.
    """
    return _launch(path, pid, gpus, interval, duration, sync, overwrite, stacks, trace, is_block=True)


def start(
    path: PathLike | None = None,
    *,
    pid: int | Subject = "self",
    gpus: Gpus | None = None,
    interval: Time = 0.2,
    duration: Time | None = None,
    sync: bool = False,
    overwrite: bool = False,
    stacks: bool = True,
    trace: bool = False,
) -> Run:
    """Records until `stop`, or until Python exits. The arguments are those of `record`.

    It suits a prompt or a notebook: the time in which that waits for you is left out of the verdict.
    """
    return _launch(path, pid, gpus, interval, duration, sync, overwrite, stacks, trace, is_block=False)


def stop() -> Run:
    """Ends the recording that was started last, and gives it."""
    if not _runs:
        raise Error("Nothing is being recorded. gpuscope.start() starts a recording.")
    return _runs[-1].stop()


@atexit.register
def _stop_all() -> None:
    for run in _runs[::-1]:
        run._sync = False  # The frameworks may have shut down.
        run.__exit__()
