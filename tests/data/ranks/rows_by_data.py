"""The batches differ in size, as padded sequences do. A few are far larger than the rest."""

import random
import time

import torch
from common import RANK, finish, start

model, optimiser = start()
rows = torch.randn(1_048_576, 1024, device="cuda")
random.seed(RANK)
began = time.time()
for _step in range(100):
    batch = rows[: len(rows) if random.random() < 0.25 else 32768]  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100)
