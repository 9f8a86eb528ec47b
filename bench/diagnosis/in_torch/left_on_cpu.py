"""Fits a model that nobody moved to the GPU."""

import torch
from pacing import work_for
from torch import nn

torch.set_num_threads(4)
model = nn.Sequential(nn.Linear(512, 2_048), nn.ReLU(), nn.Linear(2_048, 1))
inputs, targets = torch.randn(2_048, 512), torch.randn(2_048, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)


def train() -> None:
    optimizer.zero_grad()
    nn.functional.mse_loss(model(inputs), targets).backward()
    optimizer.step()


work_for(5, train)
