"""Hours of a made-up fleet, written into a real Prometheus through its remote-write receiver.

That takes seconds where promtool's backfill takes minutes. Benchmarks use it too, so it needs only the standard
library.
"""

import random
import struct
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from rig import OPENER, PATIENCE_SECONDS

# One block for all of it, so that series can be written one after the other.
FLAGS = (
    "--web.enable-remote-write-receiver",
    "--storage.tsdb.min-block-duration=30d",
    "--storage.tsdb.max-block-duration=30d",
)
HOUR = 3600
GIB = 2**30
MODEL = "NVIDIA H100 80GB HBM3"
STALE = struct.pack("<Q", 0x7FF0000000000002)


@dataclass(frozen=True)
class Load:
    utilization: float = 0
    sm: float = 0
    memory_busy: float = 0
    memory_gib: float = 0
    watts: float = 70
    mhz: float = 345
    reasons: int = 0
    noise: float = 0


LOADS = {
    "free": Load(),
    "busy": Load(0.92, 0.8, 0.4, 60, 600, 1800, noise=0.05),
    "starved": Load(0.3, 0.2, 0.1, 20, 220, 1800, noise=0.3),
    "idle": Load(memory_gib=40, watts=120, mhz=1800),
    "desktop": Load(0.03, 0.01, 0.01, 0.6, 75, 600),
    "quiet desktop": Load(memory_gib=0.6),
    "stalled": Load(1, 0.02, 0, 60, 140, 1800),
    "throttled": Load(0.95, 0.8, 0.3, 60, 400, 900, reasons=0x40, noise=0.03),
}


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    part: float = 1  # of the GPU's load
    jupyterhub_user: str = ""

    @property
    def labels(self) -> dict[str, str]:
        return {"namespace": self.namespace, "pod": self.name, "container": "main"}


@dataclass(frozen=True)
class Spell:
    """From `start` seconds on, which count from the fleet's end, until the next spell."""

    start: float
    load: str  # one of LOADS, `lost` or `silent`
    user: str = ""
    job: str = ""
    pods: Sequence[Pod] = ()


@dataclass(frozen=True)
class Gpu:
    host: str
    index: int
    spells: Sequence[Spell]
    exporters: Sequence[str] = ("gpuscope",)
    cluster: str = ""

    @property
    def uuid(self) -> str:
        return f"GPU-{self.host.encode().hex()[-12:]:0>12}-4000-8000-{self.index:012x}"


# A series' name, its other labels, and during one spell its value and its noise as a share of that.
Reading = tuple[str, dict[str, str], float, float]
Exporter = Callable[[Gpu, Spell, int], Iterator[Reading]]


def ours(gpu: Gpu, spell: Spell, end: int) -> Iterator[Reading]:
    labels = {"host": gpu.host, "gpu": str(gpu.index), "uuid": gpu.uuid, "instance": f"{gpu.host}:9477"}
    yield "gpuscope_gpu_info", labels | {"model": MODEL, "driver_version": "580.178.04"}, 1, 0
    for status in ("ok", "lost", "stale", "asleep"):
        yield "gpuscope_gpu_status", labels | {"status": status}, status == ("ok", "lost")[spell.load == "lost"], 0
    if spell.load == "lost":
        yield "gpuscope_gpu_last_xid_timestamp_seconds", labels | {"xid": "79"}, end + spell.start, 0
        return
    load = LOADS[spell.load]
    for name, value, noise in (
        ("utilization_ratio", load.utilization, load.noise),
        ("sm_active_ratio", load.sm, load.noise),
        ("memory_utilization_ratio", load.memory_busy, load.noise),
        ("memory_used_bytes", load.memory_gib * GIB, 0),
        ("memory_total_bytes", 80 * GIB, 0),
        ("power_watts", load.watts, load.noise + 0.01),
        ("power_limit_watts", 700, 0),
        ("temperature_celsius", 30 + load.watts / 14, 0),
        ("sm_clock_hertz", load.mhz * 1e6, 0),
        ("clock_reasons_mask", load.reasons, 0),
    ):
        yield f"gpuscope_gpu_{name}", labels, value, noise
    if spell.user:
        holder = labels | {"user": spell.user, "slurm_job": spell.job}
        yield "gpuscope_usage_memory_bytes", holder, load.memory_gib * GIB, 0
        if "desktop" not in spell.load:
            yield "gpuscope_usage_gpus", holder, 1, 0
    if spell.pods and spell.load == "idle":  # The dashboard reads this counter, which then stands still.
        yield "gpuscope_gpu_busy_seconds_total", labels, 0, 0
    for pod in spell.pods:
        holder = labels | pod.labels | {"user": "root", "jupyterhub_user": pod.jupyterhub_user, "runs_in": "pod"}
        yield "gpuscope_usage_memory_bytes", holder, load.memory_gib * GIB * pod.part, 0
        yield "gpuscope_usage_gpus", holder, 1 / len(spell.pods), 0


def theirs(gpu: Gpu, spell: Spell, _end: int) -> Iterator[Reading]:
    if spell.load == "lost":
        return
    load = LOADS[spell.load]
    labels = {"Hostname": gpu.host, "gpu": str(gpu.index), "UUID": gpu.uuid, "modelName": MODEL, "hpc_job": spell.job}
    for name, value, noise in (
        ("GPU_UTIL", 100 * load.utilization, load.noise),
        ("MEM_COPY_UTIL", 100 * load.memory_busy, load.noise),
        ("FB_USED", 1024 * load.memory_gib, 0),
        ("FB_FREE", 1024 * (80 - load.memory_gib), 0),
        ("POWER_USAGE", load.watts, load.noise + 0.01),
        ("SM_CLOCK", load.mhz, 0),
    ):
        yield f"DCGM_FI_DEV_{name}", labels | {"instance": f"{gpu.host}:9400"}, value, noise


# For each name up to dcgm-exporter 4.8, its name from 4.9 on and the factor between their units.
RENAMED = {
    "GPU_UTIL": ("GPU_UTIL_RATIO", 0.01),
    "MEM_COPY_UTIL": ("MEMORY_UTIL_RATIO", 0.01),
    "FB_USED": ("FB_USED_BYTES", 2**20),
    "FB_FREE": ("FB_FREE_BYTES", 2**20),
    "POWER_USAGE": ("BOARD_POWER_WATTS", 1),
    "SM_CLOCK": ("SM_CLOCK_HERTZ", 1e6),
}


def renamed(names: Mapping[str, tuple[str, float]]) -> Exporter:
    def exporter(gpu: Gpu, spell: Spell, end: int) -> Iterator[Reading]:
        for name, labels, value, noise in theirs(gpu, spell, end):
            old = name.removeprefix("DCGM_FI_DEV_")
            new, factor = names.get(old, (old, 1))
            own = labels | {"Hostname": "", "hostname": gpu.host, "DCGM_FI_SYSTEM_DRIVER_VERSION": "590.1"}
            yield f"DCGM_FI_DEV_{new}", own, value * factor, noise

    return exporter


def theirs_by_pod(gpu: Gpu, spell: Spell, end: int) -> Iterator[Reading]:
    """With --kubernetes-virtual-gpus. Two metrics have each pod's part beside the whole, and the rest are repeated."""
    for name, labels, value, noise in theirs(gpu, spell, end):
        has_parts = name.endswith(("_GPU_UTIL", "_FB_USED"))
        if has_parts or not spell.pods:
            yield name, labels, value, noise
        for pod in spell.pods:
            own = labels | pod.labels | {"pod_uid": pod.name if has_parts else ""}
            yield name, own, value * (pod.part if has_parts else 1), noise


def as_daemon_set(inner: Exporter, honor_labels: bool) -> Exporter:
    """Prometheus adds the labels of the exporter's own pod, whose name here does not give it away."""

    def exporter(gpu: Gpu, spell: Spell, end: int) -> Iterator[Reading]:
        target = Pod("monitoring", f"agent-{gpu.host}").labels | {"container": "agent"}
        for name, labels, value, noise in inner(gpu, spell, end):
            moved = {f"exported_{key}": labels.get(key, "") for key in target}
            yield name, target | labels if honor_labels else labels | moved | target, value, noise
        if gpu.index == 0:
            yield "up", target | {"instance": f"{gpu.host}:{9477 if inner is ours else 9400}"}, 1, 0

    return exporter


EXPORTERS: dict[str, Exporter] = {
    **{
        f"{name} in a pod{', honoured' * honor_labels}": as_daemon_set(inner, honor_labels)
        for name, inner in (("gpuscope", ours), ("dcgm", theirs_by_pod))
        for honor_labels in (False, True)
    },
    "gpuscope": ours,
    "dcgm": theirs,
    "dcgm 4.9": renamed(RENAMED),
    # DCGM 4.6 has some of the new names, all with the old units.
    "dcgm 4.6": renamed({"GPU_UTIL": ("GPU_UTIL_RATIO", 1), "POWER_USAGE": ("BOARD_POWER_WATTS", 1)}),
    "dcgm without memory": renamed(RENAMED | {"FB_USED": ("OTHER", 1)}),
    "dcgm of the future": renamed({name: (f"FUTURE_{name}", 1) for name in RENAMED}),
}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    """Of a Protocol Buffers message."""
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def sample(value: bytes, seconds: int) -> bytes:
    return field(2, b"\x09" + value + b"\x10" + varint(1000 * seconds))


@cache
def samples(times: range, value: float, noise: float) -> bytes:
    chance = random.Random(len(times))  # The same noise whenever the tests run.
    return b"".join(sample(struct.pack("<d", value * (1 + noise * chance.uniform(-1, 1))), time) for time in times)


def series_of(gpu: Gpu, end: int, interval: int, ahead: int) -> Iterator[bytes]:
    written: dict[tuple[tuple[str, str], ...], bytes] = {}
    before: set[tuple[tuple[str, str], ...]] = set()
    for spell, stop in zip(gpu.spells, [*(each.start for each in gpu.spells[1:]), ahead], strict=True):
        times = range(end + int(spell.start) + interval // 2, end + int(stop), interval)
        present = set()
        for exporter in gpu.exporters if spell.load != "silent" else ():
            for name, labels, value, noise in EXPORTERS[exporter](gpu, spell, end):
                target = {"__name__": name, "job": exporter, "cluster": gpu.cluster}
                key = tuple(sorted(pair for pair in (labels | target).items() if pair[1]))
                written[key] = written.get(key, b"") + samples(times, value, noise)
                present.add(key)
        for key in before - present:  # As a scrape does for a series that has gone.
            written[key] += sample(STALE, times.start)
        before = present
    for key, body in written.items():
        yield field(1, b"".join(field(1, field(1, k.encode()) + field(2, v.encode())) for k, v in key) + body)


def write(url: str, gpus: Iterable[Gpu], end: int, interval: int = 30, ahead: int = 0) -> None:
    """Each GPU's last spell lasts until `ahead` seconds after `end`, a Unix time."""
    for gpu in gpus:
        message = b"".join(series_of(gpu, end, interval, ahead))
        # Snappy, as one literal.
        body = varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
        headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
        OPENER.open(urllib.request.Request(f"{url}/api/v1/write", body, headers), timeout=PATIENCE_SECONDS).close()


def crowd(count: int, hours: int = 6, prefix: str = "gpu") -> list[Gpu]:
    """Hosts of eight GPUs, mostly at work. Every fourth runs dcgm-exporter, and every eighth nothing else."""
    chance = random.Random(count)
    users = ["ml", "vision", "speech", "genomics", "climate", "robotics", "physics", "students", "chemistry"]
    loads = ["busy"] * 22 + ["starved"] * 4 + ["free"] * 5 + ["idle"] * 2 + ["stalled"]
    gpus = []
    for host in range(count // 8):
        exporters = {3: ("gpuscope", "dcgm"), 7: ("dcgm",)}.get(host % 8, ("gpuscope",))
        for first in (0, 4):
            spells = []
            for start in [-hours * HOUR, *sorted(chance.sample(range(-hours * HOUR + 900, 0, 900), 2))]:
                load, job = chance.choice(loads), str(chance.randrange(400_000, 500_000))
                holder = () if load == "free" else (chance.choice(users), job)
                spells.append(Spell(start, load, *holder))
            for index in range(first, first + 4):
                own = list(spells)
                if chance.random() < 0.01:
                    own[-1] = Spell(own[-1].start, "lost")
                elif chance.random() < 0.01 and own[-1].load == "busy":
                    own[-1] = Spell(own[-1].start, "throttled", own[-1].user, own[-1].job)
                gpus.append(Gpu(f"{prefix}{host + 1:03}", index, own, exporters))
    return gpus
