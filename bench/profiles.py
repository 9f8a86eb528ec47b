"""Measures `gpuscope report` on a large PyTorch trace, beside Python's json.load on the same file."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

LAYERS = 500
KERNEL = "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float>, std::array<char*, 3ul> >(int)"


def event(category: str, name: str, start: float, length: float, arguments: str) -> str:
    """Laid out as the profiler does it."""
    place = '"pid": 0, "tid": 7' if category == "kernel" else '"pid": 4242, "tid": 4242'
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {place},\n'
        f'    "ts": {119e9 + start:.3f}, "dur": {length:.3f},\n    "args": {{\n      {arguments}\n    }}\n  }},\n'
    )


def events(launches: int) -> Iterator[str]:
    """Like the profiler, this writes all operations first, then all Python calls, and then the GPU's side."""
    for n in range(launches):
        yield event("cpu_op", "aten::linear", 40 * n + 4, 30, f'"External id": {n},"Sequence number": 0, "Ev Idx": {n}')
        yield event("cpu_op", "aten::addmm", 40 * n + 6, 26, f'"External id": {n},"Sequence number": 0, "Ev Idx": {n}')
        if n % LAYERS == 0:
            yield event("user_annotation", f"ProfilerStep#{n // LAYERS}", 40 * n, 40 * LAYERS, '"External id": 1')
    for n in range(launches):
        names = (f"model.py({n % LAYERS + 1}): forward", f"<built-in method mm of Tensor object at {16 * n:#x}>")
        for depth, name in enumerate(names):
            arguments = f'"Python parent id": {n}, "Python id": {n + depth}, "Ev Idx": {n}'
            yield event("python_function", name, 40 * n + depth + 1, 36 - 2 * depth, arguments)
    for n in range(launches):
        yield event("cuda_runtime", "cudaLaunchKernel", 40 * n + 20, 8, f'"cbid": 211, "correlation": {n}')
        arguments = f'"device": 0, "stream": 7, "correlation": {n}, "grid": [128, 1, 1], "block": [256, 1, 1]'
        yield event("kernel", KERNEL.format(n % 97), 40 * n + 30, 10, arguments)


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """Seconds, and MiB at the peak."""
    start = time.perf_counter()
    with output.open("w") as file:
        process = subprocess.Popen(command, stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed. json.load needs about six times the file's size in memory: try --gigabytes 0.5")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuscope", required=True)
    parser.add_argument("--gigabytes", type=float, default=2)
    options = parser.parse_args()
    launches = int(options.gigabytes * 1e9 * LAYERS / sum(map(len, events(LAYERS))))
    with tempfile.TemporaryDirectory() as folder:
        trace, output = Path(folder, "trace.json"), Path(folder, "output")
        with trace.open("w") as file:
            file.write('{"schemaVersion": 1, "traceEvents": [\n')
            file.writelines(events(launches))
            file.write("{}]}\n")
        ours = measure([options.gpuscope, "report", str(trace), "--json"], output)
        kernel_seconds = json.loads(output.read_text())["trace"]["budget"]["kernels_seconds"]
        if abs(kernel_seconds - launches * 10e-6) > 1e-3:
            sys.exit(f"The report has {kernel_seconds} s of kernels, but the trace has {launches * 10e-6} s.")
        print(f"{trace.stat().st_size / 1e9:.2f} GB, with {launches:,} kernels")
        print(f"gpuscope report: {ours[0]:.1f} s, {ours[1]:.0f} MiB (target 256)", flush=True)
        theirs = measure([sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", str(trace)], output)
    print(f"json.load:       {theirs[0]:.1f} s, {theirs[1]:.0f} MiB")
    print(f"ratio of times:  {ours[0] / theirs[0]:.2f} (target 1)")


if __name__ == "__main__":
    main()
