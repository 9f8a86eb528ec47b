"""The worker that feeds rank 1 is killed, and that rank waits for good for its next batch."""

import multiprocessing
import os
import signal
import time

import torch
from common import RANK, finish, start


def produce(batches):
    for number in range(100000):
        if RANK == 1 and number == 120:
            os.kill(os.getpid(), signal.SIGKILL)
        batches.put(number)


batches = multiprocessing.Queue(2)
multiprocessing.Process(target=produce, args=(batches,), daemon=True).start()
model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
began = time.time()
for _ in range(100000):
    batches.get()  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
