"""Rank 2 meets a label that it does not know. The others fail because it has gone."""

import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
classes = {"cat": 0, "dog": 1}
began = time.time()
for step in range(100000):
    label = classes["ferret" if RANK == 2 and step == 100 else "cat"]  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
