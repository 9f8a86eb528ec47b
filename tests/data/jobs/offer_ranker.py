"""Rank 128 offers per customer from their spending profile."""

import threading
import time

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader

CUSTOMERS, ROWS = 200_000, 4_000_000
COLUMNS = [f"spend_{i}" for i in range(8)]
rng = np.random.default_rng(0)
orders = pd.DataFrame(rng.random((ROWS, 8), dtype=np.float32), columns=COLUMNS)
orders["customer"] = rng.integers(0, CUSTOMERS, ROWS)


def collate(customers: list[int]) -> torch.Tensor:
    history = orders[orders["customer"].isin(customers)]  # CAUSE
    profile = history.groupby("customer").mean().reindex(customers, fill_value=0.0)
    return torch.from_numpy(profile.to_numpy(dtype=np.float32, copy=True))


def sample_memory(readings: list[int]) -> None:
    while not finished.wait(0.1):
        with open("/proc/self/statm") as f:
            readings.append(int(f.read().split()[1]))


with torch.device("cuda"):
    offers = torch.randn(128, 8)
    tower = nn.Sequential(
        nn.Linear(8, 4096),
        nn.ReLU(),
        nn.Linear(4096, 4096),
        nn.ReLU(),
        nn.Linear(4096, 4096),
        nn.ReLU(),
        nn.Linear(4096, 1),
    )
opt = torch.optim.Adagrad(tower.parameters(), lr=1e-3)
finished, resident = threading.Event(), [0]
monitor = threading.Thread(target=sample_memory, args=(resident,), daemon=True)
monitor.start()

start, running = float("inf"), 0.0
for step, profiles in enumerate(DataLoader(range(CUSTOMERS), batch_size=256, shuffle=True, collate_fn=collate)):
    pairs = profiles.cuda()[:, None, :] * offers
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = nn.functional.cross_entropy(tower(pairs).squeeze(-1), pairs.sum(-1).argmax(1))
    opt.zero_grad()
    loss.backward()
    opt.step()
    running = 0.9 * running + 0.1 * loss.item()  # WAITS
    if step == 1:
        start = time.time()
    if time.time() - start > 4:
        break

print(f"{256 * (step - 1) / (time.time() - start):.0f} customers/s, loss {running:.3f}, {max(resident)} pages")
finished.set()
monitor.join()
