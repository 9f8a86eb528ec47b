"""The data of rank 1 comes from a slow server."""

import time

import torch
from common import RANK, finish, start


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        time.sleep(0.11 if RANK == 1 else 0.002)  # CAUSE
        return torch.ones(1024)


model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
loader = iter(torch.utils.data.DataLoader(Rows(), num_workers=1))
began = time.time()
for _step in range(50):
    batch[0] = next(loader).cuda()
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 50)
