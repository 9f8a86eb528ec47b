"""Writes steps to the marks files of the running recordings. docs/reference/recording.md has the format."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
import sys
import threading
import time
from collections.abc import Generator
from typing import Any, Callable, TypeVar, Union, cast, overload

from ._destinations import Files, marks_files, syncs_by_default
from ._sync import synchronize

Function = TypeVar("Function", bound=Callable[..., Any])
Sync = Union[bool, Callable[[], object], None]

_SEPARATORS = bytes.maketrans(b"\t\r\n", b"   ")
_OPEN_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY


class _Writer:
    """One strand of nested steps. The recorder keeps each writer's apart."""

    __slots__ = ("marked", "marker", "name", "open", "pid", "task")

    def __init__(self, name: bytes) -> None:
        self.name = name
        self.pid = os.getpid()
        self.open: list[tuple[Step, Files]] = []
        self.task: object = None
        # Of the last mark outside all open steps: where it went, and the task that made it.
        self.marked: Files = ()
        self.marker: Any = None

    def write(self, files: Files, verb: bytes, name: bytes = b"") -> None:
        line = b"%.6f\t%b\t%b\t%b\n" % (time.time(), self.name, verb, name)
        for file in files:
            # Opened for each mark, since a job may close descriptors that it does not know, and reuse their numbers.
            try:
                descriptor = os.open(file, _OPEN_FLAGS)
                try:
                    os.write(descriptor, line)  # One write, so that the lines of workers do not mix.
                finally:
                    os.close(descriptor)
            except OSError:
                pass  # The recording has ended, or the disk is full. The job comes first.

    def end_mark(self) -> None:
        if not self.open and self.pid == os.getpid():
            self.write(self.marked, b"end")
            self.marked, self.marker = (), None

    def end(self, step: Step) -> None:
        """Ends the step. Those that a suspended generator holds open inside it go on."""
        inner = []
        while self.open:
            entry = self.open.pop()
            self.write(entry[1], b"end")
            if entry[0] is step:
                break
            inner.append(entry)
        while inner:
            self.open.append(entry := inner.pop())
            self.write(entry[1], b"begin", entry[0]._field)


def _running_task() -> Any:
    native = sys.modules.get("_asyncio")  # Without it there is no loop, and importing asyncio is slow.
    task = sys.modules["asyncio"].current_task() if native and native._get_running_loop() else None
    if task and "IPython" in sys.modules:
        # A notebook runs its cells in tasks too. They count as none, so that a mark lasts from one to the next.
        module = getattr(getattr(task.get_coro(), "cr_frame", None), "f_globals", {}).get("__name__", "")
        return None if module.partition(".")[0] in ("IPython", "ipykernel") else task
    return task


class _AtThreadsEnd:
    """A thread's own values are dropped when it ends."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # Python may be shutting down.
            self._action()


class _Thread(threading.local):
    """The writers of one thread: its own, and one for each asyncio task that finds that in use."""

    def __init__(self) -> None:
        is_first = threading.get_native_id() == os.getpid()
        self.own = _Writer(b"pid:%d" % os.getpid() if is_first else b"thread:%d" % threading.get_native_id())
        self.of_tasks: dict[object, _Writer] = {}
        self.numbers = itertools.count(1)
        self.at_end = None if is_first else _AtThreadsEnd(self.own.end_mark)

    def writer(self) -> _Writer:
        task = _running_task()
        if task in self.of_tasks:
            return self.of_tasks[task]
        if self.own.marker and self.own.marker.done():
            self.own.end_mark()  # Whoever awaits a task may wake before its callback is called.
        if not self.own.open and self.own.marker is None:
            self.own.task = task
        if task is None or self.own.task is task:
            return self.own
        self.of_tasks[task] = _Writer(b"task:%d.%d" % (threading.get_native_id(), next(self.numbers)))
        task.add_done_callback(self.of_tasks.pop)
        return self.of_tasks[task]

    def mark(self, files: Files, name: bytes) -> None:
        writer = self.writer()
        writer.write(files, b"step", name)
        if writer.open:
            return
        task = _running_task()
        if task and task is not writer.marker:
            task.add_done_callback(lambda done: writer.end_mark() if writer.marker is done else None)
        writer.marked, writer.marker = files, task


_thread = _Thread()


def _after_fork() -> None:
    global _thread
    _thread = _Thread()


os.register_at_fork(after_in_child=_after_fork)


def _name_field(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"A step's name must be text, not {type(name).__name__}. Try str({name!r:.40}).")
    if not (name := name.strip()):
        raise ValueError("A step's name must not be empty.")
    return name[:200].encode(errors="replace").translate(_SEPARATORS)


def _wait(sync: Sync) -> None:
    if sync is None:
        sync = syncs_by_default()
    if sync:
        (sync if callable(sync) else synchronize)()


class Step:
    """What `step` gives: a context manager and a decorator. It can be used again, and in several threads."""

    __slots__ = ("_field", "_sync", "_writers", "name")

    def __init__(self, name: str, sync: Sync = None) -> None:
        self.name = name
        self._field = _name_field(name)
        self._sync = sync
        self._writers: list[_Writer] = []

    def __enter__(self) -> Step:
        if files := marks_files():
            _wait(self._sync)
            writer = _thread.writer()
            self._writers.append(writer)
            writer.open.append((self, files))
            writer.write(files, b"begin", self._field)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if not self._writers:
            return
        # Mostly it ends where it began. But a generator may move to another thread, and threads may share a Step.
        writer = self._writers[0]
        if len(self._writers) > 1 and (here := _thread.writer()) in self._writers:
            writer = here
        self._writers.remove(writer)
        if writer.pid != _thread.own.pid:
            return  # It began before a fork, and is the parent's to end.
        try:
            if kind is None:  # After Ctrl-C or an error, nobody wants to wait.
                _wait(self._sync)
        finally:
            writer.end(self)

    def __call__(self, function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(self(function.__func__)))
        if inspect.isasyncgenfunction(function):
            raise TypeError("An asynchronous generator cannot be a step. Put `with gpuscope.step(...)` inside it.")
        # Each call has a Step of its own, so that calls in several threads or tasks are told apart.
        name, sync = self.name, self._sync

        def call(*args: Any, **kwargs: Any) -> Any:
            with Step(name, sync):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            with Step(name, sync):
                return (yield from function(*args, **kwargs))

        async def await_call(*args: Any, **kwargs: Any) -> Any:
            with Step(name, sync):
                return await function(*args, **kwargs)

        wrapper: Callable[..., Any] = call
        if inspect.iscoroutinefunction(function):
            wrapper = await_call
        elif inspect.isgeneratorfunction(function):
            wrapper = generate
        return cast(Function, functools.wraps(function)(wrapper))


@overload
def step(name: str, *, sync: Sync = None) -> Step: ...
@overload
def step(name: Function, *, sync: Sync = None) -> Function: ...
def step(name: str | Function, *, sync: Sync = None) -> Step | Function:
    """Names a part of the job: `with gpuscope.step("pca"):`, `@gpuscope.step("pca")`, or `@gpuscope.step` alone.

    It goes to the recordings of `record`, `start` and `gpuscope run`, also from threads and worker processes.
    Outside a recording it does nothing.

    GPU work is asynchronous, so a step's kernels may run in the next step. `sync=True` waits for them at both edges,
    and a function given as `sync` is called there instead. By default a step does as its recording's `sync` says,
    or else GPUSCOPE_SYNC=1.
    """
    if callable(name):
        return Step(getattr(name, "__name__", type(name).__name__), sync)(name)
    return Step(name, sync)


def mark(name: str, *, sync: Sync = None) -> None:
    """Ends the step that the last `mark` began, and begins this one. It suits a flat script or a notebook's cells.

    Inside a `step`, it names a part of that step, and ends with it. In a thread or an asyncio task, it ends with that.
    `sync` is as in `step`.
    """
    field = _name_field(name)
    if files := marks_files():
        _wait(sync)
        _thread.mark(files, field)
