"""Rank 1 waits for a lock that another program holds, and rank 0 waits for rank 1: the demo `hang`."""

import fcntl

import torch
from ranks import RANK, start

model, optimizer = start()
batch = torch.randn(131_072, 1024, device="cuda")
for step in range(300):
    if RANK == 1 and step == 200:
        with open("cache.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    last_loss = loss.item()
torch.distributed.destroy_process_group()
