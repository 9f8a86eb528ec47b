"""Trains on documents that are sorted by their length, with the same number of them in each batch."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
DOCUMENTS, WIDTH, LONGEST = 32, 1024, 512

layer = torch.nn.TransformerEncoderLayer(WIDTH, 16, 4 * WIDTH, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).to("cuda", torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
losses = []


def step(i):
    length = 256 + 16 * i  # CAUSE
    if FIXED:
        length = min(length, LONGEST)
    tokens = torch.randn(DOCUMENTS, length, WIDTH, device="cuda", dtype=torch.bfloat16)
    loss = model(tokens).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())


measure(step, DOCUMENTS, torch.cuda.synchronize)
