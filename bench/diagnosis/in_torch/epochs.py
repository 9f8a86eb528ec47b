"""Trains in short epochs. After each it saves a checkpoint, or ranks its predictions on the CPU."""

import argparse
import os
import tempfile

import numpy as np
import torch
from pacing import mark, repeat_for, work
from torch import nn

WIDTH = 4_096

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--train", type=float, required=True, help="seconds of training in an epoch")
parser.add_argument("--metric", type=float, help="seconds of ranking after it, in place of the checkpoint")
arguments = parser.parse_args()

mark("set-up")
with torch.device("cuda"):
    model = nn.Sequential(*(layer for _ in range(8) for layer in (nn.Linear(WIDTH, WIDTH), nn.Tanh())))
    inputs = torch.randn(4_096, WIDTH)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
scores = np.random.default_rng(0).random(500_000)


def train() -> None:
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(inputs), inputs)
    loss.backward()
    optimizer.step()
    loss.item()


def save() -> None:
    with tempfile.TemporaryFile(dir=".") as file:
        torch.save(model.state_dict(), file)
        file.flush()
        os.fsync(file.fileno())


def epoch() -> None:
    repeat_for(arguments.train, train)
    if arguments.metric:
        repeat_for(arguments.metric, scores.argsort)
    else:
        save()


train()
with work():
    repeat_for(6, epoch)
