"""Rank 1 waits for good for a lock that another program holds."""

import fcntl
import subprocess
import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
if RANK == 0:
    subprocess.Popen(["flock", "cache.lock", "sleep", "60"])
began = time.time()
for step in range(100000):
    if RANK == 1 and step == 150:
        with open("cache.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
