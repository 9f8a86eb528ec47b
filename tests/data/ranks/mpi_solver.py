"""With "host", rank 1 smooths a border on the CPU. With "data", the ranks exchange 130 MB in each step."""

import sys
import time

import cupy as cp
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
field = cp.ones((4096, 4096), cp.float32)
border = np.ones(2**25 if sys.argv[1] == "data" else 1024, np.float32)
total = np.empty_like(border)
world.Barrier()
began = time.time()
for _step in range(50):
    residual = float((field @ field).mean())
    if sys.argv[1] == "host" and world.rank == 1:
        smooth = [sum(border[i - 3 : i]) for i in range(1000) for _ in range(100)]  # CAUSE
    world.Allreduce(border, total)
if world.rank == 0:
    print(f"rate {50 / (time.time() - began):.3f}", flush=True)
