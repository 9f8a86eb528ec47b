"""Checks `gpuscope bandwidth` on a real, free GPU against copies that PyTorch times with CUDA events.

usage: python bench/bandwidth.py build/dist/bin/gpuscope
"""

import json
import statistics
import subprocess
import sys

import torch

ROUNDS = 3
COPIES = 20
KINDS = [(memory, way) for memory in ("pinned", "pageable") for way in ("to_gpu", "from_gpu")]


def bandwidth(*options: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], "bandwidth", *options], capture_output=True, text=True, check=False)


def torch_rate(size: int, memory: str, way: str) -> float:
    host = torch.ones(size, dtype=torch.uint8, pin_memory=memory == "pinned")
    gpu = torch.empty(size, dtype=torch.uint8, device="cuda")
    target, source = (gpu, host) if way == "to_gpu" else (host, gpu)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    target.copy_(source)
    start.record()
    for _ in range(COPIES):
        target.copy_(source, non_blocking=True)
    end.record()
    end.synchronize()
    return float(COPIES * size / start.elapsed_time(end) * 1e3)


def main() -> int:
    free = bandwidth()
    print(free.stdout, free.stderr)
    torch.ones(1, device="cuda")
    uuid = f"GPU-{torch.cuda.get_device_properties(0).uuid}"
    busy = bandwidth("--gpu", uuid)
    print(f"With this process on the GPU it exits with {busy.returncode}: {busy.stderr}")

    ours: dict[tuple[str, str], list[float]] = {kind: [] for kind in KINDS}
    theirs: dict[tuple[str, str], list[float]] = {kind: [] for kind in KINDS}
    for _ in range(ROUNDS):
        document = json.loads(bandwidth("--gpu", uuid, "--force", "--json").stdout)
        for memory, way in KINDS:
            ours[memory, way].append(document["gpus"][0]["alone"][memory][f"{way}_bytes_per_second"] / 2**30)
            theirs[memory, way].append(torch_rate(document["copy_bytes"], memory, way) / 2**30)
    for kind in KINDS:
        spans = (
            f"{statistics.median(each):.1f} ({min(each):.1f} to {max(each):.1f})" for each in (ours[kind], theirs[kind])
        )
        ratio = statistics.median(ours[kind]) / statistics.median(theirs[kind])
        print("{} {}: gpuscope {}, PyTorch {} GiB/s, ratio {:.3f}".format(*kind, *spans, ratio))
    return 0 if free.returncode == 0 and busy.returncode == 1 and "Skipped" in busy.stderr else 1


if __name__ == "__main__":
    sys.exit(main())
