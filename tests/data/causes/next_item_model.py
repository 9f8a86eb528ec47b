import os
import sys
import time

import torch
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
BATCH, WIDTH, CATALOGUE = 8192, 2048, 50257


def build_model():
    with torch.device("cuda"):
        body = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.LayerNorm(WIDTH))
        if FIXED:
            head = nn.Linear(WIDTH, (CATALOGUE + 63) // 64 * 64, bias=False)
        else:
            head = nn.Linear(WIDTH, CATALOGUE, bias=False)  # CAUSE
    return nn.Sequential(body, head).to(torch.bfloat16)


def train_step(model, opt, sessions, bought):
    loss = nn.functional.cross_entropy(model(sessions), bought)  # CAUSE
    loss.backward()  # CAUSE
    opt.step()
    opt.zero_grad()
    return loss.detach()


def main():
    torch.manual_seed(0)
    model = build_model()
    opt = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    sessions = torch.randn(8, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    bought = torch.randint(0, CATALOGUE, (8, BATCH), device="cuda")
    for step in range(3):
        loss = train_step(model, opt, sessions[step % 8], bought[step % 8])
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        loss = train_step(model, opt, sessions[step % 8], bought[step % 8])
        step += 1
        if step % 20 == 0:
            print(f"step {step} loss {loss.item():.4f}")
    torch.cuda.synchronize()
    print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
