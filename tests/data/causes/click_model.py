import os
import sys
import time

import torch
from sklearn.metrics import roc_auc_score
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
BATCH, FEATURES = 65536, 256


def build_model():
    return nn.Sequential(
        nn.Linear(FEATURES, 1024),
        nn.ReLU(),
        nn.Linear(1024, 1024),
        nn.ReLU(),
        nn.Linear(1024, 512),
        nn.ReLU(),
        nn.Linear(512, 1),
    ).cuda()


def train_step(model, opt, x, clicked, step, stats):
    with torch.autocast("cuda", dtype=torch.bfloat16):
        logits = model(x).squeeze(1).float()
    loss = nn.functional.binary_cross_entropy_with_logits(logits, clicked)
    loss.backward()
    opt.step()
    opt.zero_grad()
    if not FIXED or step % 250 == 0:
        stats["auc"] = roc_auc_score(clicked.cpu().numpy(), logits.detach().cpu().numpy())  # CAUSE


def main():
    torch.manual_seed(0)
    model = build_model()
    opt = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)
    x = torch.randn(8, BATCH, FEATURES, device="cuda")
    clicked = (x[..., :4].sum(-1) + 2 * torch.randn(8, BATCH, device="cuda") > 1).float()
    stats = {}
    for step in range(3):
        train_step(model, opt, x[step % 8], clicked[step % 8], step, stats)
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        train_step(model, opt, x[step % 8], clicked[step % 8], step, stats)
        step += 1
    torch.cuda.synchronize()
    print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
