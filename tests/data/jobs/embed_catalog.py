"""Compute image embeddings for every page of product thumbnails."""

import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import requests
import torch
import torchvision

pages: queue.Queue = queue.Queue(maxsize=4)
stop = threading.Event()


def feed(port: int) -> None:
    with requests.Session() as session:
        session.trust_env = False
        number = 0
        while not stop.is_set():
            reply = session.get(f"http://127.0.0.1:{port}/pages/{number}", timeout=5)  # CAUSE
            reply.raise_for_status()
            pages.put(torch.frombuffer(bytearray(reply.content), dtype=torch.uint8).view(128, 64, 64, 3))
            number += 1
    pages.put(None)


@torch.inference_mode()
def embed(model: torch.nn.Module, page: torch.Tensor) -> torch.Tensor:
    images = page.cuda().permute(0, 3, 1, 2).half() / 255
    features = model(torch.nn.functional.interpolate(images, size=224, mode="bilinear"))
    return features.cpu()  # WAITS


def main() -> None:
    command = [sys.executable, str(Path(__file__).with_name("catalog_stub.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as service:
        with torch.device("cuda"):
            model = torchvision.models.resnet50(num_classes=256, zero_init_residual=True)
        model = model.eval().half().to(memory_format=torch.channels_last)
        embed(model, torch.zeros(128, 64, 64, 3, dtype=torch.uint8))
        feeder = threading.Thread(target=feed, args=(int(service.stdout.readline()),), daemon=True)
        feeder.start()
        vectors, start = [], time.monotonic()
        while (page := pages.get(timeout=10)) is not None:
            vectors.append(embed(model, page))
            if time.monotonic() - start > 4:
                stop.set()
        print(f"{128 * len(vectors) / (time.monotonic() - start):.0f} images/s")
        feeder.join()


if __name__ == "__main__":
    main()
