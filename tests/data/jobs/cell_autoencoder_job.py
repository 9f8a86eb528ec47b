"""Denoising autoencoder for single-cell expression profiles."""

import gc
import time
from typing import Any

import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Plates(Dataset):
    def __init__(self) -> None:
        self.plates = torch.rand(4, 32768, 2048, device="cuda")

    def __len__(self) -> int:
        return 50_000

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.plates[index % 4]


class Autoencoder(L.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        with torch.device("cuda"):
            self.encoder = nn.Sequential(nn.Linear(2048, 4096), nn.ReLU(), nn.Linear(4096, 2048))
            self.decoder = nn.Sequential(nn.Linear(2048, 4096), nn.ReLU(), nn.Linear(4096, 2048))

    def training_step(self, batch: torch.Tensor, batch_idx: int) -> torch.Tensor:
        noisy = batch + 0.1 * torch.randn_like(batch)
        return nn.functional.mse_loss(self.decoder(self.encoder(noisy)), batch)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=1e-4, fused=True)


class Housekeeping(L.Callback):
    def __init__(self) -> None:
        self.start, self.steps, self.loss = 0.0, 0, 0.0

    def on_train_batch_end(self, trainer: L.Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.loss = outputs["loss"].item()  # WAITS
        if batch_idx < 2:
            self.start = time.perf_counter()
            return
        self.steps += 1
        if self.steps % 4 == 0:
            gc.collect()  # CAUSE
        elapsed = time.perf_counter() - self.start
        if elapsed >= 4.0 and not trainer.should_stop:
            print(f"{self.steps / elapsed:.1f} steps/s, loss {self.loss:.4f}")
            trainer.should_stop = True


if __name__ == "__main__":
    torch.set_float32_matmul_precision("high")
    runner = L.Trainer(
        accelerator="gpu",
        devices=1,
        max_epochs=1,
        logger=False,
        callbacks=[Housekeeping()],
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    runner.fit(Autoencoder(), DataLoader(Plates(), batch_size=None))
