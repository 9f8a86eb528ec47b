"""Runs an LSTM over one long series at a time. Each time step is a small kernel that needs the one before."""

import torch
from pacing import mark, work_for
from torch import nn

mark("set-up")
model = nn.LSTM(32, 256, num_layers=2).cuda()
series = torch.randn(4_000, 1, 32, device="cuda")


def forecast() -> None:
    with torch.no_grad():
        model(series)[0][-1].tolist()


work_for(5, forecast)
