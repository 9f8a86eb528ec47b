"""Stops in one kind of stack after another. At each it prints the stack as Python sees it, and waits for SIGUSR1.

With the argument `tables` it prints line tables instead, and what Python makes of them.
"""

import _signal
import itertools
import os
import signal
import sys
import threading
import time
import warnings


def position(code, index, line):
    if sys.version_info >= (3, 11):
        line, *rest = next(itertools.islice(code.co_positions(), index, None))
        if line and None not in rest:
            return f"{line} {rest[0]} {rest[1]} {rest[2]}"
    return f"{line or 0} 0 0 0"


def frames_from(frame):
    frames = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.insert(0, f"{name} {code.co_filename} {position(code, frame.f_lasti // 2, frame.f_lineno)}")
        frame = frame.f_back
    return frames


def stop(label, outer=(), gil_waiter=0):
    words = [label, os.getpid(), threading.get_native_id(), gil_waiter, *outer, *frames_from(sys._getframe(1))]
    text = ("\t".join(map(str, words)) + "\n").encode("utf-8", "surrogateescape")
    while text:
        text = text[os.write(1, text) :]
    if gil_waiter:
        import ctypes

        signals = (ctypes.c_ulong * 16)(1 << (signal.SIGUSR1 - 1))
        ctypes.PyDLL(None).sigwait(signals, ctypes.byref(ctypes.c_int()))  # PyDLL keeps the GIL.
    else:
        _signal.sigwait([signal.SIGUSR1])  # That of `signal` has a Python function around it.


class Model:
    def __init__(self):
        stop("constructor")

    @property
    def size(self):
        return max(
            [1, 2],
            key=lambda number: number == 2 and stop("called from C") or 0,
        )


def calls():
    for _ in range(12):  # Python rewrites code that has run a few times.
        assert Model().size == 1


def generators():
    def inner():
        yield stop("generator")

    def outer():
        yield from inner()

    async def task():
        await asyncio.sleep(0)
        stop("coroutine")

    async def main():
        await asyncio.gather(task())

    import asyncio

    for _ in outer():
        stop("between yields")
    asyncio.run(main())


def exceptions():
    class Noisy:
        def __del__(self):
            stop("finaliser")

    def leave():
        _local = Noisy()

    try:
        raise ValueError
    except ValueError:
        stop("handler")
    leave()


def tracing():
    def trace(_frame, event, _argument):
        stop(f"tracing a {event}")
        return trace

    sys.settrace(trace)
    (lambda: None)()
    sys.settrace(None)


def run(name, file, blank_lines=0):
    names = {"stop": stop}
    exec(compile("\n" * blank_lines + f"def {name}(): stop('generated')\n{name}()", file, "exec"), names)
    names.clear()


def names():
    class Path(str):
        pass

    run("größe", "é.py")
    run("模型", "данные.py", blank_lines=70_000)
    run("𠀀", "🙂.py")
    run("f", "not-utf-8-\udcff.py")
    run("long" * 200, Path("subclass.py"))


def reused_addresses(depth=40):
    if depth:
        return reused_addresses(depth - 1)
    for number in range(10, 30):
        run(f"f{number}", "same.py")
        run("f", f"cell{number}.py")
        run("f", "same.py", blank_lines=number)


def recursion(depth=900):
    return recursion(depth - 1) if depth else stop("recursion")


def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def gil():
    def want_gil():
        while not done:
            time.sleep(0.001)

    done = False
    waiter = threading.Thread(target=want_gil)
    waiter.start()
    stop("holding the GIL", gil_waiter=waiter.native_id)
    done = True
    waiter.join()


def forks():
    import ctypes

    warnings.simplefilter("ignore")  # about forking beside other threads
    for fork in os.fork, ctypes.PyDLL(None).fork:  # The second does not tell Python, as when R forks.
        if child := fork():
            os.waitpid(child, 0)
        else:
            stop("forked")
            os._exit(0)


def sub_interpreter():
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    path = os.path.dirname(__file__)

    def script():
        outer = frames_from(sys._getframe(1))
        outer[-1] = "?"  # This frame will have moved on.
        return f"import sys; sys.path.insert(0, {path!r}); import job; job.stop('sub-interpreter', {outer!r})"

    interpreter = module.create()
    module.run_string(interpreter, script())


def print_tables(code):
    if sys.version_info >= (3, 10):  # noqa: UP036
        table = code.co_linetable
        lines = [line for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    else:
        import dis

        table, starts = code.co_lnotab, dict(dis.findlinestarts(code))
        lines = itertools.accumulate(range(2, len(code.co_code), 2), lambda a, b: starts.get(b, a), initial=starts[0])
    print(code.co_firstlineno, table.hex(), *(position(code, *each) for each in enumerate(lines)), sep="\t")
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            print_tables(constant)


if __name__ == "__main__" and sys.argv[1:] == ["tables"]:
    with open(threading.__file__) as source:
        far = "\n" * 300 + "for x in y:" + "\n" * 300 + " z = (" + " " * 300 + "x," + "\n" * 300 + "y)"
        print_tables(compile(source.read() + far, "", "exec"))
elif __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    for scenario in calls, generators, exceptions, tracing, names, reused_addresses, recursion, gil, forks:
        scenario()
    in_thread(generators)
    in_thread(forks)
    sub_interpreter()
    stop("end")
