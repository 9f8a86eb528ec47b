"""Render frames from an implicit (x, y, t) -> RGB network, with motion blur and film grain."""

import subprocess
import tempfile
import time
from pathlib import Path

import torch

SIDE, WIDTH = 768, 512
torch.set_grad_enabled(False)
axis = torch.linspace(-1, 1, SIDE, device="cuda")
grid = torch.cartesian_prod(axis, axis)
first = (4 * torch.randn(3, WIDTH, device="cuda")).half()
hidden = [(torch.randn(WIDTH, WIDTH, device="cuda") * (2 / WIDTH) ** 0.5).half() for _ in range(8)]
last = (torch.randn(WIDTH, 3, device="cuda") / WIDTH**0.5).half()


def shade(t: float) -> torch.Tensor:
    h = torch.sin(torch.nn.functional.pad(grid, (0, 1), value=t).half() @ first)
    for weight in hidden:
        h = torch.sin_(h @ weight)
    return torch.sigmoid(h @ last).float()


def render(frame: int) -> bytes:
    rgb = sum(shade((frame + k / 3) / 100) for k in range(3)) / 3
    pixels = (255 * rgb + 2 * torch.randn_like(rgb)).clamp(0, 255).to(torch.uint8)
    pixels = pixels.cpu()  # WAITS
    return f"P6 {SIDE} {SIDE} 255\n".encode() + pixels.numpy().tobytes()


def publish(path: Path, image: bytes) -> None:
    path.write_bytes(image)
    subprocess.run(["gzip", "-f", str(path)], check=True)  # CAUSE


with tempfile.TemporaryDirectory(dir=".") as out:
    render(0)
    frames, began = 0, time.time()
    while time.time() - began < 4:
        publish(Path(out).resolve() / f"frame_{frames:05d}.ppm", render(frames))
        frames += 1
    print(f"{frames / (time.time() - began):.1f} frames/s")
