"""Healthy: the others wait while rank 0 saves a checkpoint, and then while it evaluates on the CPU."""

import gzip
import os
import time

import torch
from common import RANK, finish, start


def save_checkpoint(seconds):
    data = os.urandom(1 << 20)
    end = time.time() + seconds
    with gzip.open("checkpoint.gz", "wb") as file:
        while time.time() < end:
            file.write(data)
    os.remove("checkpoint.gz")


def score(seconds):
    end = time.time() + seconds
    while time.time() < end:
        sum(i * i for i in range(100_000))


model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
began = time.time()
for step in range(300):
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
    if step in (100, 200):
        if RANK == 0:
            (save_checkpoint if step == 100 else score)(12)
        torch.distributed.barrier()
finish(began, 300)
