"""Stops in an `except` block, after an exception that nothing catches, and as if at a prompt after that."""

import atexit
import signal
import sys


def stop():
    print("stopped", flush=True)
    signal.sigwait([signal.SIGUSR1])


class Refused(Exception):
    def __init__(self, message):
        super().__init__()
        self._message = message


def look_up():
    return {}["ferret"]


def fail():
    raise Refused("größer als 2 GiB") from ValueError("the cause", 7)


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
atexit.register(lambda: (stop(), setattr(sys, "ps1", ">>> "), stop()))
sys.excepthook = lambda *_: None
stop()
try:
    look_up()
except KeyError:
    stop()
try:
    open("/no/such/file")  # noqa: SIM115
except OSError:
    stop()
fail()
