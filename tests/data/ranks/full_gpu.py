"""Rank 1 asks for more memory than the GPU has."""

import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
began = time.time()
for step in range(100000):
    if RANK == 1 and step == 120:
        scores = batch @ torch.cat([batch] * 3).T  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
