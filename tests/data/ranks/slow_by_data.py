"""Each rank sorts what its sample holds. A few samples are far larger than the rest."""

import random
import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
random.seed(RANK)
values = [random.random() for _ in range(700_000)]
began = time.time()
for _step in range(55):
    size = 700_000 if random.random() < 0.2 else 20_000
    ordered = sorted(values[:size])  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 55)
