"""The workloads and how to run them. Their labels are in tests/data/corpus/expected.tsv."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    command: str  # A word that ends in .cu or .py is a workload in this folder.
    stranger: str = ""  # Runs on the same GPU, outside the job.
    typed: tuple[str, ...] = ()  # Lines typed, some seconds apart, at a terminal that is the job's input.
    status: int = 0  # As a shell gives it.
    no_gpm: bool = False  # It is also recorded without GPM counters.


PRODUCTS = "for _ in range(110): _ = (matrix @ matrix)[0, 0].item()\n"

CASES = (
    # The GPU is the limit.
    Case("tensor", "in_torch/similarity.py"),
    Case("fp32-spin", "in_cuda/nbody.cu", no_gpm=True),
    Case("fp32-spin-fixed", "in_cuda/nbody.cu --fixed"),
    Case("fp64", "in_cuda/lorenz.cu"),
    Case("integer-beside-cpu", "in_cuda/hash_search.cu"),
    Case("stencil", "in_cuda/heat.cu"),
    Case("vectors", "in_cupy/gradients.py"),
    Case("transformer", "in_torch/transformer.py"),
    # Too little work at once.
    Case("few-blocks", "in_cuda/chains.cu few-blocks", no_gpm=True),
    Case("quarter-chip", "in_cuda/chains.cu quarter"),
    Case("one-warp-each", "in_cuda/chains.cu one-warp"),
    Case("small-arrays", "in_cupy/neurons.py", no_gpm=True),
    Case("small-arrays-fixed", "in_cupy/neurons.py --fixed"),
    Case("no-jit", "in_jax/pendulums.py"),
    Case("no-jit-fixed", "in_jax/pendulums.py --fixed"),
    Case("item-loop", "in_torch/item_loop.py"),
    # Copies.
    Case("pageable-up", "in_torch/upload_batches.py"),
    Case("pageable-up-fixed", "in_torch/upload_batches.py --fixed"),
    Case("pageable-down", "in_cupy/snapshots.py"),
    Case("pageable-half", "in_cuda/upload_then_compute.cu", no_gpm=True),
    Case("pinned-both-ways", "in_cuda/gain_filter.cu", no_gpm=True),
    # The host.
    Case("preprocessing", "in_torch/tokenise.py"),
    Case("few-workers", "in_torch/photos.py"),
    Case("few-workers-fixed", "in_torch/photos.py --fixed"),
    Case("cpu-half", "in_cuda/take_turns.cu", no_gpm=True),
    Case("cpu-beside-pinned", "in_cuda/decode_frames.cu"),
    Case("one-core", "taskset -c 0 in_torch/photos.py --workers 5 --batches 15"),
    Case("direct-reads", "in_cuda/direct_reads.cu"),
    Case("synced-writes", "in_cuda/journal.cu"),
    Case("slow-peer", "in_cupy/slow_peer.py"),
    Case("idle", "in_cupy/forgotten.py"),
    Case("never-on-gpu", "in_torch/left_on_cpu.py"),
    # Memory, deaths and neighbours.
    Case("kept-losses", "in_torch/kept_losses.py"),
    Case("jax-pool", "in_jax/pooled.py"),
    Case("near-full", "in_cuda/tile_cache.cu"),
    Case("died-full", "in_torch/kept_outputs.py", status=1),
    Case("died-timeout", "timeout 5 in_cuda/lorenz.cu 30", status=124),
    Case("died-killed", "timeout --signal KILL 5 in_cuda/lorenz.cu 30", status=137),
    Case("stranger", "in_cuda/heat.cu", stranger="in_cuda/lorenz.cu 30"),
    # No marks.
    Case(
        "many-processes",
        "env -u GPUSCOPE_MARKS sh -c 'for sample in $(seq 12); do \"$0\" 0.05; done' in_cuda/lorenz.cu",
    ),
    Case("three-phases", "in_cupy/three_phases.py"),
    # The rest are messier jobs. The GPU is the limit.
    Case("resnet", "in_torch/resnet.py", no_gpm=True),
    Case("fft", "in_cupy/spectra.py"),
    Case("prefetch", "in_cupy/frames.py --prefetch", no_gpm=True),
    Case("short-metric", "in_torch/epochs.py --train 1.7 --metric 0.3"),
    # Too little work at once.
    Case("decode", "in_torch/decode.py", no_gpm=True),
    Case("lstm", "in_torch/lstm.py", no_gpm=True),
    Case("sparse-solver", "in_cupy/poisson.py"),
    # Copies.
    Case("round-trips", "in_torch/round_trips.py", no_gpm=True),
    Case("small-copies", "in_cupy/tiles.py", no_gpm=True),
    # The host.
    Case("long-metric", "in_torch/epochs.py --train 0.7 --metric 1.3"),
    Case("checkpoints", "in_torch/epochs.py --train 0.3"),
    Case("recompiles", "in_jax/ragged.py"),
    Case("threads-then-pinned", "in_cupy/frames.py"),
    Case("numpy-between", "in_cupy/covariance.py"),
    Case("cold-mmap", "in_cupy/cold_rows.py"),
    Case("bursts", "in_cupy/bursts.py"),
    Case(
        "prompt",
        "python3 -q",
        typed=("import cupy; matrix = cupy.full((7168, 7168), 0.01, 'f')", PRODUCTS, PRODUCTS, "exit()"),
    ),
    # Memory, deaths and neighbours.
    Case("slow-leak", "in_cupy/keeps.py"),
    Case("cache-fills", "in_cupy/keeps.py --cache"),
    Case("worker-killed", "in_torch/resnet.py --crash", status=1),
    Case("late-stranger", "in_cupy/spectra.py", stranger="sh -c 'sleep 6; exec \"$0\" 30' in_cuda/lorenz.cu"),
    Case("asleep-by-stranger", "in_cupy/slow_peer.py", stranger="in_cuda/lorenz.cu 30"),
)
