"""Trains, and keeps each validation loss as a tensor, and with it the activations of its graph."""

import torch
from pacing import mark, work_for
from torch import nn

WIDTH = 4_096

mark("set-up")
with torch.device("cuda"):
    model = nn.Sequential(*(layer for _ in range(3) for layer in (nn.Linear(WIDTH, WIDTH), nn.Tanh())))
    training, validation = torch.randn(8_192, WIDTH), torch.randn(384, WIDTH)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
history: list[torch.Tensor] = []


def train() -> None:
    optimizer.zero_grad()
    nn.functional.mse_loss(model(training), training).backward()
    optimizer.step()
    history.append(nn.functional.mse_loss(model(validation), validation))
    torch.cuda.synchronize()


work_for(6, train)
