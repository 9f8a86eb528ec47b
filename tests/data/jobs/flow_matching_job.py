"""Flow matching on a two-dimensional spiral."""

import tempfile
import time

import torch
from matplotlib.figure import Figure
from torch import nn

torch.set_float32_matmul_precision("high")
BATCH, ROUND = 32768, 8
with torch.device("cuda"):
    field = nn.Sequential(
        nn.Linear(3, 2048),
        nn.SiLU(),
        nn.Linear(2048, 2048),
        nn.SiLU(),
        nn.Linear(2048, 2048),
        nn.SiLU(),
        nn.Linear(2048, 2),
    )
opt = torch.optim.Adam(field.parameters(), lr=3e-4, fused=True)
fig = Figure(figsize=(7, 7))
ax = fig.subplots()
dots = ax.scatter([0.0], [0.0], s=4, alpha=0.4)
ax.set(xlim=(-4, 4), ylim=(-4, 4))


def train_step() -> None:
    angle, t = 9 * torch.rand(BATCH, 1, device="cuda"), torch.rand(BATCH, 1, device="cuda")
    target = torch.cat([angle.cos(), angle.sin()], dim=1) * angle / 3
    noise = torch.randn_like(target)
    loss = nn.functional.mse_loss(field(torch.cat([torch.lerp(noise, target, t), t], dim=1)), target - noise)
    opt.zero_grad()
    loss.backward()
    opt.step()


@torch.no_grad()
def generate(count: int) -> torch.Tensor:
    points = torch.randn(count, 2, device="cuda")
    for k in range(10):
        points += 0.1 * field(torch.cat([points, points.new_full((count, 1), k / 10)], dim=1))
    return points.cpu()  # WAITS


def run_round(number: int, folder: str) -> None:
    for _ in range(ROUND):
        train_step()
    dots.set_offsets(generate(8192).numpy())
    ax.set_title(f"step {number * ROUND}")
    fig.savefig(f"{folder}/samples_{number:04d}.png", dpi=150, bbox_inches="tight")  # CAUSE


with tempfile.TemporaryDirectory(dir=".") as out:
    run_round(0, out)
    rounds, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4.0:
        rounds += 1
        run_round(rounds, out)
    print(f"{rounds * ROUND / (time.perf_counter() - start):.1f} steps/s")
