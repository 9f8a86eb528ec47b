import tempfile
import time

import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

torch.set_float32_matmul_precision("high")
with torch.device("cuda"):
    features = torch.randn(1_000_000, 64)
    flavour = features[:, :5].argmax(dim=1)
    trunk = [nn.Sequential(nn.Linear(2048, 2048), nn.ReLU()) for _ in range(3)]
    model = nn.Sequential(nn.Linear(64, 2048), nn.ReLU(), *trunk, nn.Linear(2048, 5))
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)


def train_step() -> float:
    rows = torch.randint(len(features), (32768,), device="cuda")
    loss = nn.functional.cross_entropy(model(features[rows]), flavour[rows])
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss.item()  # WAITS


train_step()
with tempfile.TemporaryDirectory(dir=".") as logdir, SummaryWriter(logdir) as writer, tqdm(mininterval=1) as bar:
    step, t0 = 0, time.time()
    while time.time() - t0 < 4:
        step += 1
        writer.add_scalar("train/loss", train_step(), step)
        if step % 10 == 0:
            for name, parameter in model.named_parameters():
                writer.add_histogram(name, parameter.detach(), step)  # CAUSE
        bar.update()
    elapsed = time.time() - t0
print(f"{32768 * step / elapsed:,.0f} jets/s")
