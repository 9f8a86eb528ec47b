"""Rank 2 checks its texts on the CPU in every step."""

import re
import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
texts = ["the quick brown fox " * 200] * 400
began = time.time()
for _step in range(45):
    if RANK == 2:
        words = [len(re.findall(r"\w+", text)) for text in texts]  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 45)
