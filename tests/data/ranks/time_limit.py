"""It works well until `timeout` ends it."""

import torch

batch = torch.randn(8192, 8192, device="cuda")
while True:
    last = (batch @ batch).sum().item()  # CAUSE
