"""Jobs for measure.py in PyTorch, CuPy and JAX. Each prints one JSON object a line."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

GIB = 1 << 30


def say(**values: object) -> None:
    print(json.dumps(values), flush=True)


def torch_agree() -> None:
    import torch

    def timed(step: str, budget: str, action: Callable[[], object]) -> None:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        action()
        torch.cuda.synchronize()
        with torch.cuda.nvtx.range(step):
            start.record()
            action()
            end.record()
            torch.cuda.synchronize()
        say(step=step, budget=budget, seconds=start.elapsed_time(end) / 1000)

    matrix = torch.randn(8192, 8192, device="cuda")
    product = torch.empty_like(matrix)
    pinned = torch.ones(2 * GIB, dtype=torch.uint8).pin_memory()
    there = pinned.cuda()
    timed("products", "kernels", lambda: [torch.mm(matrix, matrix, out=product) for _ in range(20)])
    timed("upload", "copies_in", lambda: there.copy_(pinned, non_blocking=True))
    timed("download", "copies_out", lambda: pinned.copy_(there, non_blocking=True))


def cupy_timer() -> Callable[[str, str, Callable[[], object]], None]:
    import cupy

    def timed(step: str, budget: str, action: Callable[[], object]) -> None:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        action()
        cupy.cuda.Device().synchronize()
        cupy.cuda.nvtx.RangePush(step)
        start.record()
        action()
        end.record()
        end.synchronize()
        cupy.cuda.nvtx.RangePop()
        say(step=step, budget=budget, seconds=cupy.cuda.get_elapsed_time(start, end) / 1000)

    return timed


def cupy_agree() -> None:
    import cupy
    import cupyx

    timed = cupy_timer()
    values = cupy.ones(GIB // 2, dtype="float32")
    pinned = cupyx.zeros_pinned(values.shape, dtype="float32")
    timed("sines", "kernels", lambda: [cupy.sin(values, out=values) for _ in range(200)])
    timed("upload", "copies_in", lambda: values.set(pinned))
    timed("download", "copies_out", lambda: values.get(out=pinned))


def jax_agree() -> None:
    """JAX has no events, so they are CuPy's, around work that is waited for."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    def products(matrix: Any) -> Any:
        for _ in range(40):
            matrix = jax.numpy.tanh(jax.numpy.matmul(matrix, matrix, precision="highest"))
        return matrix

    compiled = jax.jit(products)
    start = jax.numpy.ones((8192, 8192)).block_until_ready()
    cupy_timer()("products", "kernels", lambda: compiled(start).block_until_ready())


def resnet(depth: int, batch: int, seconds: float) -> None:
    import torch
    import torchvision

    model = torchvision.models.get_model(f"resnet{depth}").cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001)
    images = torch.randn(batch, 3, 224, 224, device="cuda")

    def rate(span: float) -> float:
        steps, start = 0, time.perf_counter()
        while time.perf_counter() < start + span:
            optimiser.zero_grad()
            model(images).mean().backward()
            optimiser.step()
            steps += 1
        torch.cuda.synchronize()
        return steps / (time.perf_counter() - start)

    rate(0.01)
    rate(0.3)
    say(rate=rate(seconds))


if __name__ == "__main__":
    if sys.argv[1] == "resnet":
        resnet(int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
    else:
        {"torch": torch_agree, "cupy": cupy_agree, "jax": jax_agree}[sys.argv[1]]()
