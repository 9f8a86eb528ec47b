"""What the jobs of this folder share. Their ranks all use GPU 0."""

import datetime
import os
import sys
import time

RANK = int(os.environ.get("RANK", 0))
# NCCL accepts a shared card only if each rank claims another host. It then talks over loopback.
os.environ.update(NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")

import torch
import torch.distributed as dist


def start(width=1024, layers=2):
    """Joins the other ranks, with the back end that the first argument names."""
    torch.cuda.set_device(0)
    torch.set_float32_matmul_precision("high")
    dist.init_process_group(sys.argv[1], timeout=datetime.timedelta(seconds=60))
    layers = [torch.nn.Linear(width, width) for _ in range(layers)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
    return model, torch.optim.SGD(model.parameters(), 1e-3)


def finish(began, steps):
    if RANK == 0:
        print(f"rate {steps / (time.time() - began):.3f}", flush=True)
    dist.destroy_process_group()
