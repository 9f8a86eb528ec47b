"""Rank 2 calls a collective that the others never call."""

import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
everyone = torch.distributed.new_group()
torch.distributed.barrier(everyone)
began = time.time()
for step in range(100000):
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
    if RANK == 2 and step == 150:
        torch.distributed.all_reduce(loss.detach(), group=everyone)
        print(loss.item())  # CAUSE
finish(began, 100000)
