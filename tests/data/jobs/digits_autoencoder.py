import io
import time

import lightning as L
import torch
from matplotlib.figure import Figure
from torch import nn
from torch.utils.data import DataLoader


class AutoEncoder(L.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(1024, 4096),
            nn.ReLU(),
            nn.Linear(4096, 4096),
            nn.ReLU(),
            nn.Linear(4096, 4096),
            nn.ReLU(),
            nn.Linear(4096, 1024),
        )

    def training_step(self, batch: torch.Tensor, batch_idx: int) -> dict:
        output = self.net(batch)
        return {"loss": nn.functional.mse_loss(output.float(), batch), "samples": output[:9].detach().float()}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=1e-4)


class Gallery(L.Callback):
    def __init__(self) -> None:
        self.figure = Figure(figsize=(9, 9))
        axes = self.figure.subplots(3, 3).ravel()
        self.panels = [ax.imshow(torch.zeros(32, 32).numpy(), vmin=0, vmax=1) for ax in axes]
        self.history: list[io.BytesIO] = []

    def on_train_batch_end(self, trainer: L.Trainer, module: nn.Module, outputs: dict, batch: object, i: int) -> None:
        if i % 10:
            return
        samples = outputs["samples"].cpu().numpy()  # WAITS
        for panel, sample in zip(self.panels, samples, strict=False):
            panel.set_data(sample.reshape(32, 32))
        self.history.append(io.BytesIO())
        self.figure.savefig(self.history[-1], format="png", dpi=110)  # CAUSE


class Budget(L.Callback):
    began = float("inf")

    def on_train_batch_end(self, trainer: L.Trainer, module: nn.Module, outputs: dict, batch: object, i: int) -> None:
        if i == 0:
            self.began = time.monotonic()
        elapsed = time.monotonic() - self.began
        if elapsed > 4 and not trainer.should_stop:
            print(f"{i / elapsed:.1f} steps/s")
            trainer.should_stop = True


if __name__ == "__main__":
    with torch.device("cuda"):
        model, images = AutoEncoder(), torch.rand(16384, 1024)
    runner = L.Trainer(
        accelerator="gpu",
        devices=1,
        precision="bf16-mixed",
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        callbacks=[Gallery(), Budget()],
    )
    runner.fit(model, DataLoader([images] * 20_000, batch_size=None))
