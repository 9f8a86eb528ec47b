"""Asks a slow peer, over a local socket, for each piece of work."""

import socket
import threading
import time

import cupy as cp
from pacing import work_for

ours, theirs = socket.socketpair()
matrix = cp.full((7_168, 7_168), 0.01, dtype=cp.float32)


def answer() -> None:
    while request := theirs.recv(1):
        time.sleep(0.085)
        theirs.sendall(request)


def serve() -> None:
    ours.sendall(b"?")
    ours.recv(1)
    matrix @ matrix
    cp.cuda.Device().synchronize()


threading.Thread(target=answer, daemon=True).start()
work_for(5, serve)
