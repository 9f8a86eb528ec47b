"""Healthy training: a transformer of 100 million weights in mixed precision, with large batches."""

import torch
from pacing import mark, work_for
from torch import nn

WORDS, WIDTH, BATCH, LENGTH = 8_192, 1_024, 48, 768

mark("set-up")
with torch.device("cuda"):
    layers = [nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, 0.0, batch_first=True, norm_first=True) for _ in range(7)]
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)


def train() -> None:
    for _ in range(4):
        tokens = torch.randint(WORDS, (BATCH, LENGTH + 1), device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print("loss", loss.item())


work_for(5, train)
