"""Healthy: the ranks keep in step, and what rank 0 logs is hidden behind its kernels."""

import json
import time

import torch
from common import RANK, finish, start

model, optimiser = start(layers=6)
batch = torch.randn(524288, 1024, device="cuda")
began = time.time()
for step in range(70):
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    if RANK == 0:
        text = json.dumps([{"step": step, "row": row} for row in range(40_000)])
    last = loss.item()
finish(began, 70)
