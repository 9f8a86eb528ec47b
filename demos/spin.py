"""The same GPU work, awaited in the default way and with a blocking event: the demo `spin`."""

import torch
from steps import mark

mark("set-up")
torch.set_float32_matmul_precision("high")
matrix = torch.randn(16_384, 16_384, device="cuda")
for name, blocking in (("default wait", False), ("blocking wait", True)):
    mark(name)
    for _ in range(250):
        torch.mm(matrix, matrix)
        done = torch.cuda.Event(blocking=blocking)
        done.record()
        done.synchronize()
