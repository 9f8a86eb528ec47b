"""Masked language model pre-training on a preemptible node."""

import os
import tempfile
import threading
import time

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

VOCAB, WIDTH, BATCH, SEQ = 2048, 1024, 32, 512
rng = np.random.default_rng(0)


def watch_for_preemption(folder: str, stop: threading.Event) -> None:
    while not os.path.exists(os.path.join(folder, "PREEMPT")):
        time.sleep(0.05)
    stop.set()


def make_batch() -> torch.Tensor:
    tokens = np.minimum(rng.zipf(1.3, (BATCH, SEQ)), VOCAB - 1)
    masked = np.where(rng.random(tokens.shape) < 0.15, 0, tokens)
    return torch.from_numpy(np.stack([masked, tokens]))


def train_step(model: nn.Module, opt: torch.optim.Optimizer, batch: torch.Tensor) -> torch.Tensor:
    inputs, targets = batch.cuda()
    with torch.autocast("cuda", torch.bfloat16), sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        loss = nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
    loss.backward()
    opt.step()
    opt.zero_grad()
    return loss.detach()


def main(folder: str) -> None:
    with torch.device("cuda"):
        layers = [nn.TransformerEncoderLayer(WIDTH, 16, 4 * WIDTH, 0.0, batch_first=True) for _ in range(6)]
        model = nn.Sequential(nn.Embedding(VOCAB, WIDTH), *layers, nn.Linear(WIDTH, VOCAB))
    opt = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    stop = threading.Event()
    threading.Thread(target=watch_for_preemption, args=(folder, stop), daemon=True).start()
    batch = make_batch()
    last = train_step(model, opt, batch).item()  # WAITS
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < 4.0 and not stop.is_set():
        loss = train_step(model, opt, batch)
        batch = make_batch()
        last = loss.item()  # WAITS
        step += 1
        if step % 14 == 0:
            torch.save({"step": step, "model": model.state_dict()}, os.path.join(folder, "last.pt"))  # CAUSE
    print(f"{step * BATCH * SEQ / (time.perf_counter() - start):.0f} tokens/s, loss {last:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as run_dir:
        main(run_dir)
