"""Rank 1 crashes in native code, which runs past the end of a buffer."""

import ctypes
import mmap
import time

import torch
from common import RANK, finish, start

buffer = (ctypes.c_char * 2**28).from_buffer(mmap.mmap(-1, 2**28))
ctypes.CDLL(None).mprotect(ctypes.byref(buffer, 2**28 - mmap.PAGESIZE), mmap.PAGESIZE, 0)
model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
began = time.time()
for step in range(100000):
    if RANK == 1 and step == 100:
        ctypes.memset(buffer, 1, 2**28)  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
