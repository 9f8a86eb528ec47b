import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class Config:
    vocab: int = 2048
    width: int = 1024
    depth: int = 4
    interval: int = 25
    seconds: float = 4.0


class Experiment:
    def __init__(self, cfg: Config, folder: Path) -> None:
        self.cfg, self.folder = cfg, folder
        with torch.device("cuda"):
            blocks = [
                nn.TransformerEncoderLayer(cfg.width, 16, 4 * cfg.width, dropout=0.0, batch_first=True)
                for _ in range(cfg.depth)
            ]
            self.model = nn.Sequential(nn.Embedding(cfg.vocab, cfg.width), *blocks, nn.Linear(cfg.width, cfg.vocab))
        self.opt = torch.optim.AdamW(self.model.parameters(), lr=1e-4, fused=True)

    def step(self) -> float:
        tokens = torch.randint(1, self.cfg.vocab, (32, 512), device="cuda")
        masked = tokens.masked_fill(torch.rand(32, 512, device="cuda") < 0.15, 0)
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = F.cross_entropy(self.model(masked).flatten(0, 1), tokens.flatten())
        loss.backward()
        self.opt.step()
        self.opt.zero_grad()
        return loss.item()  # WAITS

    def after_step(self, number: int, loss: float) -> None:
        if number % self.cfg.interval == 0:
            state = {"step": number, "loss": loss, "model": self.model.state_dict()}
            torch.save(state, self.folder / "last.pt")  # CAUSE

    def run(self) -> None:
        self.step()
        self.step()
        number, start = 0, time.monotonic()
        while time.monotonic() - start < self.cfg.seconds:
            number += 1
            self.after_step(number, self.step())
        print(f"{number * 32 * 512 / (time.monotonic() - start):,.0f} tokens/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as run_dir:
        Experiment(Config(), Path(run_dir)).run()
