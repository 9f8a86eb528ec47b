"""`gpuscope record --control` as a process at our side. docs/reference/json.md has its events."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterator, Sequence

from ._errors import RecorderError, warn
from ._program import binary, cannot_run, complaints, ending, stamp_of
from ._ptrace import add_reader, allow, allow_newest, remove_reader

# It answers within 3 s even if the driver hangs, but a cluster's file system can take long to load a program.
_START_SECONDS = 60


class Recorder:
    """It has started once it is made. A thread listens to it, so that its death is told when it happens."""

    def __init__(
        self, arguments: Sequence[str], *, name_was_chosen: bool, ends_by_itself: bool, reads_us: bool, code: int | None
    ) -> None:
        """`reads_us` is whether it samples this process's stacks. `code` is the descriptor of a file for --code."""
        self.ends_by_itself = ends_by_itself
        self._program = binary()
        self.path = ""
        self.marks_path = ""
        self.variables: dict[str, str] = {}
        self.failure: str | None = None
        self.stamp: tuple[int, int] | None = None
        self._finished = False
        self._early_warnings: list[str] = []
        self._answered = threading.Event()
        self._ended = threading.Event()
        self._asked_to_stop = False
        # Unlike a pipe, a socket can be ended while forked workers hold copies of it, and that raises no SIGPIPE.
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(True)
        theirs.setblocking(True)
        with theirs, contextlib.ExitStack() as on_failure:
            on_failure.enter_context(self._channel)
            if reads_us:
                # It may look before we know its PID, so until then all our descendants may.
                allow(os.getpid())
                on_failure.callback(allow_newest)
            self._process = _launch(self._program, arguments, theirs.fileno(), code)
            if reads_us:
                allow(self._process.pid)
            on_failure.pop_all()
        threading.Thread(target=self._listen, name="gpuscope", daemon=True).start()
        try:
            self._await_start(name_was_chosen)
        except BaseException:
            self.ask_to_stop()
            if reads_us:
                allow_newest()
            raise
        if reads_us:
            add_reader(self._process.pid, self.marks_path)

    def _await_start(self, name_was_chosen: bool) -> None:
        if not self._answered.wait(_START_SECONDS):
            self._process.kill()
            raise RecorderError(
                f"The recorder did not start within {_START_SECONDS} s. Check that {self._program} is gpuscope."
            )
        if not self.path:
            raise RecorderError(f"The recorder did not start. {self.failure}")
        for message in self._early_warnings:
            # Two recordings of one second have the same name by default, which is no news.
            if name_was_chosen or " exists, so this recording is " not in message:
                warn(complaints([message]))

    @property
    def running(self) -> bool:
        return not self._ended.is_set()

    def ask_to_stop(self, status: int = 0) -> None:
        """`status` is what the recorded code would have exited with, had it been a program."""
        self._asked_to_stop = True
        with contextlib.suppress(OSError):  # It has ended already.
            if status:
                self._channel.send(b"%d\n" % status, socket.MSG_NOSIGNAL)
            self._channel.shutdown(socket.SHUT_WR)

    def wait(self, seconds: float | None) -> bool:
        return self._ended.wait(seconds)

    def _lines(self) -> Iterator[str]:
        # Without a buffered file, whose lock a fork would copy while this thread holds it.
        rest = b""
        with contextlib.suppress(OSError):
            while data := self._channel.recv(65536):
                *lines, rest = (rest + data).split(b"\n")
                yield from (line.decode(errors="replace") for line in lines)
        yield rest.decode(errors="replace")

    def _listen(self) -> None:
        other_lines = []
        for line in self._lines():
            try:
                event = json.loads(line)
                self._take(event["event"], event)
            except (ValueError, TypeError, KeyError):
                other_lines.append(line)
        status = self._process.wait()
        self._channel.close()
        remove_reader(self._process.pid)
        if not self._finished:
            self._explain(status, complaints(other_lines[-10:]))
        try:
            if self.failure and self.path and not self._asked_to_stop:
                _tell(self.failure)
            elif self._finished and not (self._asked_to_stop or self.ends_by_itself):
                _tell(f"A signal from outside stopped the recorder. {self.path} is complete up to this point.")
        finally:
            self._ended.set()
            self._answered.set()

    def _take(self, kind: str, event: dict[str, str]) -> None:
        if kind == "warning" and not self.path:
            self._early_warnings.append(event["message"])
        elif kind == "warning":
            _tell(event["message"])
        elif kind == "failed":
            self.failure = complaints([event["message"]])
        elif kind == "variable":
            self.variables[event["name"]] = event["value"]
        elif kind == "started":
            self.path, self.marks_path = event["path"], event["marks_path"]
            self._answered.set()
        elif kind == "finished":  # Also without `started`, if the process or the duration ended before that.
            self.path, self._finished = event["path"], True
            self.stamp = stamp_of(self.path)

    def _explain(self, status: int, said: str) -> None:
        if self.failure is None and not self.path:
            self.failure = said or f"{self._program} {ending(status)}."
        elif self.failure is None:
            self.failure = f"The recorder {ending(status)}. {said + ' ' if said else ''}"
            self.failure += f"{self.path} contains what was recorded until then, and can be read."
        with contextlib.suppress(OSError):
            os.unlink(self.marks_path)  # Or the job's marks would pile up there.


def _launch(program: str, arguments: Sequence[str], channel: int, code: int | None) -> subprocess.Popen[bytes]:
    passed = [] if code is None else [code]
    try:
        # In a session of its own, because Ctrl-C and a notebook's "interrupt" are meant for the job.
        return subprocess.Popen(
            [program, "record", "--control", *arguments, *(f"--code=/proc/self/fd/{each}" for each in passed)],
            stdin=channel,
            stdout=channel,
            stderr=channel,
            pass_fds=passed,
            start_new_session=True,
        )
    except OSError as error:
        raise RecorderError(cannot_run(program, error)) from None


def _tell(message: str) -> None:
    """From the listening thread, which must go on listening where a filter turns warnings into errors."""
    try:
        warn(message)
    except Warning as warning:
        with contextlib.suppress(OSError):
            os.write(2, f"gpuscope: {warning}\n".encode(errors="replace"))
