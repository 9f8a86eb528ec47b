"""Starts one rank of a job under torchrun. All ranks use GPU 0, so the job needs only one GPU."""

import datetime
import os

import torch
import torch.distributed as dist

RANK = int(os.environ["RANK"])


def start() -> tuple[torch.nn.Module, torch.optim.Optimizer]:
    # NCCL accepts a shared GPU only if each rank claims to be on another host. It then talks over loopback.
    os.environ.update(NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.set_float32_matmul_precision("high")
    dist.init_process_group("nccl", timeout=datetime.timedelta(seconds=90))
    layers = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.Linear(1024, 1024))
    model = torch.nn.parallel.DistributedDataParallel(layers.cuda())
    return model, torch.optim.SGD(model.parameters(), lr=0.001)
