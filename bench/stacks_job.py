"""The jobs of stacks.py. Each prints its PID and what it is once it is under way, and runs until it is ended."""

import itertools
import mmap
import multiprocessing
import os
import struct
import sys
import time
from collections.abc import Iterator
from multiprocessing.queues import Queue
from pathlib import Path

WORKERS = 8
CROWD = 500


def training() -> Iterator[str]:
    """ResNet-18 at batch 4, which is bound by its launches, with a loader whose workers keep up."""
    import torch
    import torchvision
    from torchvision import transforms

    model = torchvision.models.resnet18().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    augment = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])
    data = torchvision.datasets.FakeData(10_000_000, num_classes=1000, transform=augment)
    for images, labels in torch.utils.data.DataLoader(data, batch_size=4, num_workers=WORKERS, pin_memory=True):
        optimizer.zero_grad()
        scores = model(images.cuda(non_blocking=True))
        torch.nn.functional.cross_entropy(scores, labels.cuda(non_blocking=True)).backward()
        optimizer.step()
        yield "PyTorch"


def descend(depth: int, path: int) -> int:
    """Reaches one of 1,024 stacks, as a model's layers do."""
    if depth == 0:
        return sum(range(2000))
    if depth <= 10 and path >> (depth - 1) & 1:
        return descend(depth - 1, path) + 1
    return descend(depth - 1, path)


def load(requests: "Queue[int]", batches: "Queue[int]") -> None:
    while True:
        first = requests.get()
        batches.put(sum(descend(20, path) for path in range(first, first + 100)))


def stand_in() -> Iterator[str]:
    """Where there is no GPU: the same processes, threads and queues, with stacks that are 40 frames deep."""
    context = multiprocessing.get_context("fork")
    batches: Queue[int] = context.Queue()
    queues: list[Queue[int]] = [context.Queue() for _ in range(WORKERS)]
    for requests in queues:
        context.Process(target=load, args=(requests, batches), daemon=True).start()
    for requests in queues:
        requests.put(0)
    for step, requests in enumerate(itertools.cycle(queues)):
        requests.put(step * 100)
        batches.get()
        for path in range(step * 500, (step + 1) * 500):
            descend(40, path)
        yield "a stand-in for PyTorch"


def crowd() -> Iterator[str]:
    """Every process has run since the last look at it, so that none can be skipped."""
    parent = os.getpid()
    for _ in range(CROWD - 1):
        if os.fork() == 0:
            while os.getppid() == parent:
                time.sleep(1)
            os._exit(0)
    while True:
        descend(40, 0)
        time.sleep(0.01)
        yield f"{CROWD} Python processes"


def has_gpu() -> bool:
    try:
        import torch
    except ImportError:
        return False
    return bool(torch.cuda.is_available())


def main() -> None:
    """Keeps the number of its iterations, and the time of the last, in a file."""
    kind, progress_path = sys.argv[1:]
    job = crowd if kind == "crowd" else training if has_gpu() else stand_in
    with Path(progress_path).open("r+b") as file, mmap.mmap(file.fileno(), 0) as progress:
        for count, name in enumerate(job()):
            struct.pack_into("dd", progress, 0, count, time.monotonic())
            if count == 10:
                print(os.getpid(), name, flush=True)


if __name__ == "__main__":
    main()
