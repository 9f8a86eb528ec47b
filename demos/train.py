"""Trains on made-up images that take the CPU a while: the demos `starved` and, with workers, `starved-fixed`."""

import argparse
import itertools

import torch
import torchvision
from steps import mark
from torchvision.transforms import v2

BATCH, BATCHES, EPOCHS = 128, 20, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=0)
    workers = parser.parse_args().workers
    torch.set_num_threads(1)
    mark("set-up")
    prepare = v2.Compose([v2.RandomResizedCrop(224), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    images = torchvision.datasets.FakeData(BATCH * BATCHES * EPOCHS, (3, 320, 320), 1000, prepare)
    batches = iter(torch.utils.data.DataLoader(images, BATCH, num_workers=workers, pin_memory=workers > 0))
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(EPOCHS):
        mark("epoch")
        for inputs, labels in itertools.islice(batches, BATCHES):
            optimizer.zero_grad()
            outputs = model(inputs.cuda(non_blocking=True))
            torch.nn.functional.cross_entropy(outputs, labels.cuda(non_blocking=True)).backward()
            optimizer.step()


if __name__ == "__main__":
    main()
