"""Click-through model, trained on one cohort of users at a time."""

import time

import numpy as np
import pandas as pd
import torch
from torch import nn

torch.set_float32_matmul_precision("high")
rng = np.random.default_rng(0)
ROWS, USERS, ITEMS = 3_000_000, 100_000, 50_000
events = pd.DataFrame(
    {
        "user": rng.integers(0, USERS, ROWS),
        "item": rng.integers(0, ITEMS, ROWS),
        "clicked": (rng.random(ROWS) < 0.1).astype(np.float32),
    }
)

with torch.device("cuda"):
    user_emb, item_emb = nn.Embedding(USERS, 128), nn.Embedding(ITEMS, 128)
    tower = nn.Sequential(
        nn.Linear(256, 2048),
        nn.ReLU(),
        nn.Linear(2048, 2048),
        nn.ReLU(),
        nn.Linear(2048, 2048),
        nn.ReLU(),
        nn.Linear(2048, 1),
    )
opt = torch.optim.SGD([*user_emb.parameters(), *item_emb.parameters(), *tower.parameters()], lr=0.01)

step, seen, losses = 0, 0, []
start = time.perf_counter()
while step <= 3 or time.perf_counter() - start < 4.0:
    if step == 3:  # warm-up is over
        start, seen = time.perf_counter(), 0
    cohort = rng.integers(0, USERS, 512)
    rows = events[events["user"].isin(cohort)]  # CAUSE
    users = torch.tensor(rows["user"].to_numpy(), device="cuda")
    items = torch.tensor(rows["item"].to_numpy(), device="cuda")
    clicked = torch.tensor(rows["clicked"].to_numpy(), device="cuda")
    logits = tower(torch.cat([user_emb(users), item_emb(items)], dim=1)).squeeze(1)
    loss = nn.functional.binary_cross_entropy_with_logits(logits, clicked)
    opt.zero_grad()
    loss.backward()
    opt.step()
    losses.append(loss.item())  # WAITS
    seen += len(rows)
    step += 1

print(f"{seen / (time.perf_counter() - start):.0f} events/s, last loss {losses[-1]:.4f}")
