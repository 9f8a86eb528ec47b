"""Regression surrogate for the pressure field around an airfoil."""

import tempfile
import time
from dataclasses import dataclass

import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter


@dataclass
class Config:
    width: int = 1024
    depth: int = 6
    batch: int = 65536
    log_every: int = 5


class Experiment:
    def __init__(self, cfg: Config, writer: SummaryWriter) -> None:
        self.cfg, self.writer, self.step = cfg, writer, 0
        hidden = [m for _ in range(cfg.depth) for m in (nn.Linear(cfg.width, cfg.width), nn.SiLU())]
        self.model = nn.Sequential(nn.Linear(16, cfg.width), *hidden, nn.Linear(cfg.width, 1)).cuda()
        self.opt = torch.optim.Adam(self.model.parameters(), lr=2e-4)

    def update(self) -> torch.Tensor:
        points = torch.rand(self.cfg.batch, 16, device="cuda")
        loss = nn.functional.mse_loss(self.model(points), torch.sin(points.sum(dim=1, keepdim=True)))
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        self.step += 1
        return loss.detach()

    def interval(self) -> None:
        losses = [self.update() for _ in range(self.cfg.log_every)]
        mean_loss = torch.stack(losses).mean().item()  # WAITS
        self.writer.add_scalar("train/loss", mean_loss, self.step)
        self.writer.add_scalar("train/lr", self.opt.param_groups[0]["lr"], self.step)
        for name, param in self.model.named_parameters():
            self.writer.add_histogram(f"weights/{name}", param.detach(), self.step)  # CAUSE


if __name__ == "__main__":
    torch.set_float32_matmul_precision("high")
    with tempfile.TemporaryDirectory(dir=".") as logdir, SummaryWriter(logdir) as board:
        run = Experiment(Config(), board)
        run.interval()
        first, start = run.step, time.perf_counter()
        while time.perf_counter() - start < 4.0:
            run.interval()
        print(f"{(run.step - first) / (time.perf_counter() - start):.1f} steps/s")
