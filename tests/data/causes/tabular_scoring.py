import os
import sys
import time

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))

if not FIXED:
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"  # CAUSE

import torch
from torch import nn

BATCH, WIDTH = 8192, 768


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.linear = nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        return x + torch.relu(self.linear(self.norm(x)))


def build_model():
    with torch.device("cuda"):
        model = nn.Sequential(*[Block() for _ in range(24)], nn.Linear(WIDTH, 8))
    return model.to(torch.bfloat16).eval()


@torch.inference_mode()
def predict(model, rows):
    return model(rows).float().softmax(dim=-1)


def main():
    torch.manual_seed(0)
    model = build_model()
    table = torch.randn(16, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    results = torch.zeros(16, BATCH, 8, device="cuda")
    for step in range(5):
        results[step % 16] = predict(model, table[step % 16])
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        results[step % 16] = predict(model, table[step % 16])
        step += 1
    torch.cuda.synchronize()
    print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
