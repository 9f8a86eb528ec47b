import os
import sys
import time

import torch
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
BATCH, WIDTH = 8192, 2048


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        return x + self.net(x)  # CAUSE


def train_step(model, opt, today, tomorrow):
    loss = nn.functional.mse_loss(model(today), tomorrow)  # CAUSE
    loss.backward()  # CAUSE
    opt.step()
    opt.zero_grad()
    return loss.detach()


def main():
    torch.manual_seed(0)
    if FIXED:
        torch.set_float32_matmul_precision("high")
    with torch.device("cuda"):
        model = nn.Sequential(Block(), Block())
    opt = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    days = torch.randn(9, BATCH, WIDTH, device="cuda")
    for step in range(2):
        loss = train_step(model, opt, days[step % 8], days[step % 8 + 1])
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        loss = train_step(model, opt, days[step % 8], days[step % 8 + 1])
        step += 1
        if step % 10 == 0:
            print(f"step {step} loss {loss.item():.4f}")
    torch.cuda.synchronize()
    print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
