"""The workloads and what a diagnosis should say of each. The labels are model-labelled, from the construction."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    command: str  # A word that ends in .cu or .py is a workload in this folder.
    verdicts: tuple[str, ...]  # Any of them is right, for the run and for its step `work`. Empty: not judged.
    must: tuple[str, ...] = ()
    must_not: tuple[str, ...] = ()
    may: tuple[str, ...] = ()  # Of the findings above `info`, only these and those of `must` are true.
    healthy: bool = False  # No finding above `info`.
    confirmed: tuple[str, ...] = ()  # Findings that the readings can prove.
    phases: tuple[str, ...] = ()  # The verdicts of the phases that must be found, in order.
    stranger: str = ""  # Runs on the same GPU, outside the job.
    typed: tuple[str, ...] = ()  # Lines typed, some seconds apart, at a terminal that is the job's input.
    status: int = 0  # As a shell gives it.


COMPUTE, BANDWIDTH = ("gpu-compute",), ("gpu-memory-bandwidth",)
GPU = (*COMPUTE, *BANDWIDTH, "gpu-busy")
UNDERFILLED, LAUNCH, TRANSFER = ("underfilled",), ("launch",), ("transfer",)
HOST_CPU, HOST_IO, HOST_WAIT = ("host-cpu",), ("host-io",), ("host-wait",)
SPIN, PAGEABLE, DIED = ("cpu-spin",), ("pageable-copies",), ("job-died",)
GROWTH, NEAR_FULL = ("memory-growth",), ("memory-near-full",)

FIRST = (
    # The GPU is the limit.
    Case("tensor", "in_torch/similarity.py", COMPUTE, healthy=True),
    Case("fp32-spin", "in_cuda/nbody.cu", COMPUTE, must=SPIN, confirmed=SPIN),
    Case("fp32-spin-fixed", "in_cuda/nbody.cu --fixed", COMPUTE, must_not=SPIN, healthy=True),
    Case("fp64", "in_cuda/lorenz.cu", COMPUTE, must_not=SPIN, healthy=True),
    Case("integer-beside-cpu", "in_cuda/hash_search.cu", COMPUTE, must_not=SPIN, healthy=True),
    Case("stencil", "in_cuda/heat.cu", BANDWIDTH, must_not=SPIN, healthy=True),
    Case("vectors", "in_cupy/gradients.py", BANDWIDTH, healthy=True),
    Case("transformer", "in_torch/transformer.py", GPU, must_not=GROWTH, healthy=True),
    # Too little work at once.
    Case("few-blocks", "in_cuda/chains.cu few-blocks", UNDERFILLED, must_not=SPIN),
    Case("quarter-chip", "in_cuda/chains.cu quarter", UNDERFILLED, must_not=SPIN),
    Case("one-warp-each", "in_cuda/chains.cu one-warp", UNDERFILLED, must_not=SPIN),
    Case("small-arrays", "in_cupy/neurons.py", LAUNCH, must_not=SPIN),
    Case("small-arrays-fixed", "in_cupy/neurons.py --fixed", ()),
    Case("no-jit", "in_jax/pendulums.py", LAUNCH, must_not=SPIN + GROWTH + NEAR_FULL),
    Case("no-jit-fixed", "in_jax/pendulums.py --fixed", (), must_not=GROWTH + NEAR_FULL),
    Case("item-loop", "in_torch/item_loop.py", LAUNCH, must_not=PAGEABLE),
    # Copies.
    Case("pageable-up", "in_torch/upload_batches.py", TRANSFER, must=PAGEABLE),
    Case("pageable-up-fixed", "in_torch/upload_batches.py --fixed", (), must_not=PAGEABLE),
    Case("pageable-down", "in_cupy/snapshots.py", TRANSFER, must=PAGEABLE),
    Case("pageable-half", "in_cuda/upload_then_compute.cu", TRANSFER, must=PAGEABLE),
    Case("pinned-both-ways", "in_cuda/gain_filter.cu", TRANSFER, must_not=PAGEABLE),
    # The host.
    Case("preprocessing", "in_torch/tokenise.py", HOST_CPU, must_not=SPIN + PAGEABLE),
    Case("few-workers", "in_torch/photos.py", HOST_CPU, must_not=SPIN + PAGEABLE),
    Case("few-workers-fixed", "in_torch/photos.py --fixed", (), must_not=PAGEABLE),
    Case("cpu-half", "in_cuda/take_turns.cu", HOST_CPU, must_not=SPIN),
    Case("cpu-beside-pinned", "in_cuda/decode_frames.cu", HOST_CPU, must_not=SPIN + PAGEABLE),
    Case("one-core", "taskset -c 0 in_torch/photos.py --workers 5 --batches 15", HOST_CPU, must=("cpu-quota",)),
    Case("direct-reads", "in_cuda/direct_reads.cu", HOST_IO, must_not=SPIN),
    Case("synced-writes", "in_cuda/journal.cu", HOST_IO, must_not=SPIN),
    Case("slow-peer", "in_cupy/slow_peer.py", HOST_WAIT),
    Case("idle", "in_cupy/forgotten.py", ("idle",), must_not=SPIN + GROWTH),
    Case("never-on-gpu", "in_torch/left_on_cpu.py", HOST_CPU, must=("gpu-unused",), must_not=SPIN),
    # Memory, deaths and neighbours.
    Case("kept-losses", "in_torch/kept_losses.py", GPU, must=GROWTH, must_not=NEAR_FULL),
    Case("jax-pool", "in_jax/pooled.py", GPU, must_not=GROWTH + NEAR_FULL, healthy=True),
    Case("near-full", "in_cuda/tile_cache.cu", COMPUTE, must=NEAR_FULL, may=GROWTH),
    Case("died-full", "in_torch/kept_outputs.py", GPU, must=DIED, may=GROWTH + NEAR_FULL, status=1),
    Case("died-timeout", "timeout 5 in_cuda/lorenz.cu 30", COMPUTE, must=DIED, status=124),
    Case("died-killed", "timeout --signal KILL 5 in_cuda/lorenz.cu 30", COMPUTE, must=DIED, status=137),
    Case("stranger", "in_cuda/heat.cu", GPU, must=("contention",), stranger="in_cuda/lorenz.cu 30"),
    # No marks.
    Case(
        "many-processes",
        "env -u GPUSCOPE_MARKS sh -c 'for sample in $(seq 12); do \"$0\" 0.05; done' in_cuda/lorenz.cu",
        HOST_CPU + HOST_WAIT,  # Making a context is partly CPU work, and partly waiting for the driver.
        must=("repeated-setup",),
    ),
    Case("three-phases", "in_cupy/three_phases.py", (), phases=COMPUTE + HOST_CPU + BANDWIDTH),
)

CONTENTION, QUOTA = ("contention",), ("cpu-quota",)
PRODUCTS = "for _ in range(110): _ = (matrix @ matrix)[0, 0].item()\n"

# Messier jobs, written after the rules had been adjusted to the first set.
SECOND = (
    # The GPU is the limit.
    Case("resnet", "in_torch/resnet.py", GPU, must_not=PAGEABLE + GROWTH, healthy=True),
    Case("fft", "in_cupy/spectra.py", BANDWIDTH, must_not=GROWTH, healthy=True),
    Case("prefetch", "in_cupy/frames.py --prefetch", COMPUTE, must_not=PAGEABLE, healthy=True),
    Case("short-metric", "in_torch/epochs.py --train 1.7 --metric 0.3", COMPUTE, must_not=GROWTH),
    # Too little work at once.
    Case("decode", "in_torch/decode.py", LAUNCH, must_not=SPIN + PAGEABLE + GROWTH),
    Case("lstm", "in_torch/lstm.py", LAUNCH + UNDERFILLED, must_not=PAGEABLE),  # cuDNN may fuse the time steps.
    Case("sparse-solver", "in_cupy/poisson.py", LAUNCH, must_not=PAGEABLE),
    # Copies.
    Case("round-trips", "in_torch/round_trips.py", TRANSFER, must=PAGEABLE),
    Case("small-copies", "in_cupy/tiles.py", TRANSFER, must=PAGEABLE),
    # The host.
    Case("long-metric", "in_torch/epochs.py --train 0.7 --metric 1.3", HOST_CPU, must_not=PAGEABLE),
    # Saving is partly CPU work (a download, a checksum, a copy to the page cache), and partly waiting for the disk.
    Case("checkpoints", "in_torch/epochs.py --train 0.3", HOST_IO + HOST_CPU, may=PAGEABLE),
    Case("recompiles", "in_jax/ragged.py", HOST_CPU, must_not=SPIN + GROWTH + NEAR_FULL),
    Case("threads-then-pinned", "in_cupy/frames.py", HOST_CPU, must_not=SPIN + PAGEABLE),
    Case("numpy-between", "in_cupy/covariance.py", HOST_CPU, must_not=SPIN + PAGEABLE, may=QUOTA),
    Case("cold-mmap", "in_cupy/cold_rows.py", HOST_IO, must_not=SPIN),
    Case("bursts", "in_cupy/bursts.py", HOST_WAIT, must_not=("stalled",)),
    Case(
        "prompt",
        "python3 -q",
        COMPUTE,  # Time at the prompt is no part of the work.
        must_not=("stalled",),
        typed=("import cupy; matrix = cupy.full((7168, 7168), 0.01, 'f')", PRODUCTS, PRODUCTS, "exit()"),
    ),
    # Memory, deaths and neighbours.
    Case("slow-leak", "in_cupy/keeps.py", COMPUTE, must=GROWTH, must_not=NEAR_FULL),
    Case("cache-fills", "in_cupy/keeps.py --cache", COMPUTE, must_not=GROWTH, healthy=True),
    Case("worker-killed", "in_torch/resnet.py --crash", GPU, must=DIED, must_not=NEAR_FULL, status=1),
    Case(
        "late-stranger",
        "in_cupy/spectra.py",
        GPU,
        must=CONTENTION,
        must_not=GROWTH,
        stranger="sh -c 'sleep 6; exec \"$0\" 30' in_cuda/lorenz.cu",
    ),
    # The GPU is full, but of the stranger's work: the job itself sleeps most of the time.
    Case("asleep-by-stranger", "in_cupy/slow_peer.py", HOST_WAIT, must=CONTENTION, stranger="in_cuda/lorenz.cu 30"),
)

SETS = {"first": FIRST, "second": SECOND}
CASES = FIRST + SECOND
