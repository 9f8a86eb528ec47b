"""Scores a table one row at a time, and fetches each score with `.item()`."""

import torch
from pacing import work_for

rows = torch.randn(2_000, 128, device="cuda")
centre = rows.mean(0)


def count_outliers() -> int:
    return sum((row - centre).square().sum().sqrt().item() > 12 for row in rows)


work_for(5, count_outliers)
