"""Rank 0 does extra work in every step, and the other rank waits for it: the demo `straggler`."""

import json

import torch
from ranks import RANK, start

model, optimizer = start()
batch = torch.randn(131_072, 1024, device="cuda")
for _ in range(60):
    outputs = model(batch)
    outputs.square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    samples = outputs[:128].detach().cpu()
    if RANK == 0:
        log_line = json.dumps(samples.tolist())
torch.distributed.destroy_process_group()
