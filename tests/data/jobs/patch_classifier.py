"""Train a transformer over slide patch embeddings."""

import json
import os
import tempfile
import threading
import time

import torch
from torch import nn

status = {"step": 0, "loss": 0.0}
done = threading.Event()


def heartbeat(path: str) -> None:
    while not done.is_set():
        with open(path, "w") as f:
            json.dump(status, f)
        time.sleep(0.2)


def train_step(model: nn.Module, opt: torch.optim.Optimizer) -> None:
    patches = torch.randn(24, 1024, 1024, device="cuda")
    grade = patches[:, 0, :8].argmax(dim=1)
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = nn.functional.cross_entropy(model(patches)[:, 0], grade)
    loss.backward()
    opt.step()
    opt.zero_grad()
    status["loss"] = loss.item()  # WAITS
    status["step"] += 1


def main(folder: str) -> None:
    with torch.device("cuda"):
        blocks = [nn.TransformerEncoderLayer(1024, 16, 4096, 0.0, "gelu", batch_first=True) for _ in range(4)]
        model = nn.Sequential(*blocks, nn.Linear(1024, 8))
    opt = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    for _ in range(2):
        train_step(model, opt)
    pulse = threading.Thread(target=heartbeat, args=(os.path.join(folder, "status.json"),), daemon=True)
    pulse.start()
    start = time.time()
    while time.time() - start < 4:
        train_step(model, opt)
    print(f"{24 * (status['step'] - 2) / (time.time() - start):.0f} slides/s")
    done.set()
    pulse.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as run_dir:
        main(run_dir)
