"""Rank 1 has eight times the rows of the others."""

import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(65536 * (8 if RANK == 1 else 1), 1024, device="cuda")  # CAUSE
began = time.time()
for _step in range(150):
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 150)
