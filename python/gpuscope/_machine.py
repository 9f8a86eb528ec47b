"""This machine's GPUs, as they are now."""

from __future__ import annotations

from ._errors import warn
from ._program import Gpus, Json, document, gpu_option, option, run
from ._table import Table, from_records

_IDENTITY = ["gpu_index=index", "uuid", "name", "status"]
_PROCESS = (
    "time gpu_index=gpu.index gpu.uuid slice pid name user type memory_bytes utilization_percent cpu_percent "
    "host_memory_bytes read_bytes_per_second write_bytes_per_second elapsed_seconds visible slurm_job container "
    "command rank container_name pod namespace jupyterhub_user"
)


def _keys(records: list[Json]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def _snapshot(gpus: Gpus | None, counters: bool) -> list[Json]:
    arguments = ["snapshot", "--json", *gpu_option(gpus), *option("counters", bool(counters))]
    found = document(run(arguments, pass_on_warnings=True))
    return [{**gpu, "time": found["time"]} for gpu in found["gpus"]]


def devices(gpus: Gpus | None = None) -> Table:
    """A row for each GPU, with its properties: name, memory, compute capability, limits and so on."""
    found = document(run(["info", "--json", *gpu_option(gpus)], pass_on_warnings=True))
    records = [{**found, **gpu} for gpu in found["gpus"]]
    properties = [key for key in _keys(found["gpus"]) if key != "index"]
    return from_records(records, [*_IDENTITY, *properties, "driver_version", "cuda_version"])


def metrics(gpus: Gpus | None = None, *, counters: bool = True) -> Table:
    """A row for each GPU, with every metric as it is now.

    SM activity and traffic need two readings, half a second apart. `counters=False` does without them.
    """
    found = _snapshot(gpus, counters)
    for gpu in found:
        gpu["clock_reasons"] = ", ".join(gpu["clock_reasons"] or ()) or None
        gpu["notices"] = " ".join(notice["text"] for notice in gpu["notices"]) or None
    names = [f"metrics.{name}" for name in _keys([gpu["metrics"] for gpu in found])]
    return from_records(found, ["time", *_IDENTITY, *names, "clock_reasons", "notices"])


def processes(gpus: Gpus | None = None, *, counters: bool = True) -> Table:
    """A row for each process on each GPU. `counters=False` saves half a second, and leaves the rates unknown."""
    records: list[Json] = []
    for gpu in _snapshot(gpus, counters):
        if reason := gpu["unknown"].get("processes"):
            warn(f"The processes of GPU {gpu['index']} are not all known: {reason.replace('_', ' ')}.")
        records += ({**process, "gpu": gpu, "time": gpu["time"]} for process in gpu["processes"] or ())
    return from_records(records, _PROCESS.split())


def pick(count: int = 1, *, memory: int | str | None = None, gpus: Gpus | None = None) -> list[str]:
    """The UUIDs of free GPUs, for CUDA_VISIBLE_DEVICES. `memory` is what each needs: bytes, or text such as "20GiB".

    For AMD and Intel, the values are for ROCR_VISIBLE_DEVICES and ZE_AFFINITY_MASK. Raises Error if too few are free.
    """
    size = memory if memory is None or isinstance(memory, str) else f"{memory}B"
    arguments = ["pick", *option("count", count), *option("memory", size), *gpu_option(gpus)]
    return run(arguments, pass_on_warnings=True).decode().strip().split(",")


def doctor() -> Table:
    """Not seeing a GPU? Prints what is wrong and its remedy, and gives a row for each check."""
    print(run(["doctor"], statuses=(0, 1)).decode(errors="replace"), end="")
    checks = document(run(["doctor", "--json"], statuses=(0, 1)))["checks"]
    return from_records(checks, ["id", "title", "status", "detail", "remedy"])
