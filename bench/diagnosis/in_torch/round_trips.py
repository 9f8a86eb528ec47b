"""Takes the activations to NumPy and back between two layers, to zero one column."""

import torch
from pacing import work_for

weights = torch.randn(1_024, 1_024, device="cuda") / 32
inputs = torch.randn(16_384, 1_024, device="cuda")


def forward() -> None:
    hidden = (inputs @ weights).cpu().numpy()
    hidden[:, 0] = 0
    (torch.from_numpy(hidden).cuda() @ weights).sum().item()


work_for(5, forward)
