"""A process for each kind of wait, named after it. tests/system/waits_test.cpp runs this in an empty folder."""

import asyncio
import contextlib
import fcntl
import multiprocessing
import os
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

forking = multiprocessing.get_context("fork")
WHOLE_FILE = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)
# It tries as the package filelock does, which closes the file before each sleep.
FILELOCK = """
def acquire(lock_filename):
    while True:
        with contextlib.suppress(OSError), open(lock_filename, "w") as file:
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.2)
"""


def start(function, *arguments):
    if (pid := os.fork()) == 0:
        Path("/proc/self/comm").write_text(function.__name__)
        function(*arguments)
        os._exit(0)
    return pid


def opened(name):
    return os.open(name, os.O_RDWR | os.O_CREAT)


def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.2)


def holder():
    fcntl.flock(opened("flock.lock"), fcntl.LOCK_EX)
    fcntl.lockf(file := opened("posix.lock"), fcntl.LOCK_EX, 1)
    fcntl.fcntl(opened("ofd.lock"), fcntl.F_OFD_SETLK, WHOLE_FILE)
    os.mkfifo("fifo")
    opened("fifo")
    remote, local = socket.create_server(("127.0.0.1", 0)), socket.create_server("server.sock", family=socket.AF_UNIX)
    Path("port").write_text(str(remote.getsockname()[1]))
    opened("ready")
    with remote.accept()[0], local.accept()[0]:
        await_file("handed_over")
        os.close(file)
        signal.pause()


def successor():
    await_file("hand_over")
    fcntl.lockf(opened("posix.lock"), fcntl.LOCK_EX, 1, 1)
    opened("handed_over")
    signal.pause()


def heir():
    signal.pause()


def writer(*_):
    signal.pause()


def victim():
    os.kill(os.getpid(), signal.SIGKILL)


def taker():
    fcntl.flock(opened("inherited.lock"), fcntl.LOCK_EX)
    start(heir)


def flock():
    fcntl.flock(opened("flock.lock"), fcntl.LOCK_EX)


def posix():
    fcntl.lockf(opened("posix.lock"), fcntl.LOCK_EX)


def ofd():
    fcntl.fcntl(opened("ofd.lock"), fcntl.F_OFD_SETLKW, WHOLE_FILE)


def inherited():
    os.waitpid(start(taker), 0)
    fcntl.flock(opened("inherited.lock"), fcntl.LOCK_EX)


def polled():
    file = opened("flock.lock")
    while True:
        with contextlib.suppress(OSError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.2)


def filelock():
    exec(compile(FILELOCK + "acquire('flock.lock')", "/site-packages/filelock/_api.py", "exec"), globals())


def tcp():
    socket.create_connection(("127.0.0.1", int(Path("port").read_text())), timeout=600).recv(1)


def unix():
    client = socket.socket(socket.AF_UNIX)
    client.connect("server.sock")
    client.recv(1)


def event_loop():
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(asyncio.Protocol, "127.0.0.1", 0))
    loop.run_forever()


def pipe():
    ours, _ = os.pipe()
    start(writer)
    os.read(ours, 1)


def pair():
    ours, _ = socket.socketpair()
    start(writer)
    ours.recv(1)


def fifo():
    Path("fifo").read_text()


def lonely_fifo():
    os.mkfifo("lonely")
    Path("lonely").read_text()


def parent():
    for command in ["timeout", "4", "tail", "-f", "/dev/null"], ["sleep", "600"]:
        subprocess.run(command, check=False)


def timer():
    time.sleep(600)


def semaphore():
    forking.Semaphore(0).acquire()


def dead_worker():
    queue = forking.Queue()
    start(victim)
    start(writer)
    queue.get()


def done_worker():
    queue = forking.Queue()
    start(os.getpid)
    start(writer)
    queue.get()


def dead_in_pool():
    forking.Pool(2).apply(victim)


def renewed_pool():
    forking.Pool(1, maxtasksperchild=1).map(time.sleep, [0, 600], chunksize=1)


def stopped():
    os.kill(os.getpid(), signal.SIGSTOP)


def everyone():
    os.setsid()
    start(holder)
    await_file("ready")
    for case in (
        *(flock, posix, successor, ofd, inherited, polled, filelock, tcp, unix, event_loop, pipe, pair, fifo),
        *(lonely_fifo, parent, timer, semaphore, dead_worker, done_worker, dead_in_pool, renewed_pool, stopped),
    ):
        start(case)
    signal.pause()


group = start(everyone)
await_file("done")
os.killpg(group, signal.SIGKILL)
