"""A loader's worker meets a sample that it cannot read. With the argument "killed", it gets SIGKILL there instead."""

import os
import signal
import sys
import time

import torch


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 100000

    def __getitem__(self, index):
        if index == 800 and sys.argv[1:] == ["killed"]:
            time.sleep(0.5)
            os.kill(os.getpid(), signal.SIGKILL)
        return torch.full((8192,), float("n/a" if index == 800 else "1.5"))  # CAUSE


weights = torch.randn(8192, 8192, device="cuda")
for batch in torch.utils.data.DataLoader(Samples(), batch_size=8, num_workers=2):
    last = (batch.cuda() @ (weights @ weights)).sum().item()
