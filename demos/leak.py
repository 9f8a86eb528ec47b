"""Keeps each step's output on the GPU: the demo `leak` and, with more steps, `out-of-memory`."""

import argparse

import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=400)
steps = parser.parse_args().steps

torch.set_float32_matmul_precision("high")
layers = [torch.nn.Linear(4096, 4096) for _ in range(12)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
inputs = torch.randn(8192, 4096, device="cuda")
history = []
for _ in range(steps):
    outputs = model(inputs)
    loss = outputs.square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    history.append(outputs)
    last_loss = loss.item()
