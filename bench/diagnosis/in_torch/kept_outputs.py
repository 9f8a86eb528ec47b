"""Keeps every output of an inference loop on the GPU, until an allocation fails."""

import torch
from pacing import work

WIDTH = 4_096

rows = torch.cuda.mem_get_info()[1] // 200 // (4 * WIDTH)
inputs = torch.randn(rows, WIDTH, device="cuda")
weights = torch.randn(WIDTH, WIDTH, device="cuda") / 64
outputs = [inputs @ weights]
with work():
    while True:
        outputs.append(torch.tanh(inputs @ weights) @ weights)
        torch.cuda.synchronize()
