"""The ranks exchange 270 MB of gradients for a batch of 64 rows."""

import time

import torch
from common import finish, start

model, optimiser = start(width=4096, layers=4)
batch = torch.randn(64, 4096, device="cuda")
began = time.time()
for _step in range(30):
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 30)
