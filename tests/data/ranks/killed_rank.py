"""Rank 1 gets SIGKILL while it saves, as from the kernel's out-of-memory killer."""

import os
import subprocess
import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
began = time.time()
for step in range(100000):
    if RANK == 1 and step == 100:
        subprocess.run(["sh", "-c", f"sleep 0.3; kill -KILL {os.getpid()}"], check=True)  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
