import os
import sys
import time

import torch
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
CLOUDS, POINTS, PARTS = 32, 4096, 16


def build_model():
    layers = [nn.Linear(8, 512), nn.ReLU()]
    for _ in range(12):
        layers += [nn.Linear(512, 512), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(512, PARTS)).cuda()


def train_step(model, opt, points, parts):
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = nn.functional.cross_entropy(model(points), parts)
    loss.backward()
    opt.step()
    opt.zero_grad()
    if not FIXED:
        torch.cuda.empty_cache()  # CAUSE
    return loss.detach()


def main():
    torch.manual_seed(0)
    model = build_model()
    opt = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    points = torch.randn(8, CLOUDS * POINTS, 8, device="cuda")
    parts = torch.randint(0, PARTS, (8, CLOUDS * POINTS), device="cuda")
    for step in range(3):
        loss = train_step(model, opt, points[step % 8], parts[step % 8])
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        loss = train_step(model, opt, points[step % 8], parts[step % 8])
        step += 1
        if step % 100 == 0:
            print(f"step {step} loss {loss.item():.4f}")
    torch.cuda.synchronize()
    print(f"rate {step * CLOUDS / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
