"""No rank is a straggler: all of them work on the CPU for as long."""

import time

import torch
from common import finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
began = time.time()
for _step in range(50):
    total = sum(i * i for i in range(1_500_000))  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 50)
