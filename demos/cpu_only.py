"""Trains a model that was never moved to the GPU: the demo `cpu-only`."""

import torch

print("CUDA is available:", torch.cuda.is_available())
model = torch.nn.Sequential(torch.nn.Linear(2048, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
inputs, labels = torch.randn(2048, 2048), torch.randint(10, (2048,))
for _ in range(80):
    loss = torch.nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
