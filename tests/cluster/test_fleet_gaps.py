"""No idle hour, and no host, may fall through the gaps between a fleet's points or between exporters' versions."""

import time

import pytest
import simulated
from conftest import Cluster
from pytest import approx
from rig import Json
from simulated import HOUR, Gpu, Spell
from test_fleet import by, complaint, date, document, near

DAY = 24 * HOUR
END = int(time.time()) // HOUR * HOUR - HOUR


def read(url: str, seconds: int, *arguments: str) -> Json:
    return document(url, "--since", date(END - seconds), "--until", date(END), *arguments)


def pausing(host: str, exporter: str, at_minute: float, minutes: float, pause: str = "idle", job: str = "7") -> Gpu:
    """For a week, it pauses once in each hour."""
    user = "ann" if job else ""
    spells = [Spell(-7 * DAY, "busy", user, job)]
    for hour in range(-7 * DAY, 0, HOUR):
        start = hour + 60 * at_minute
        spells += [Spell(start, pause, user, job), Spell(start + 60 * minutes, "busy", user, job)]
    return Gpu(host, 0, spells, [exporter])


@pytest.fixture(scope="module")
def week(shared_cluster: Cluster) -> str:
    url = shared_cluster.prometheus(flags=simulated.FLAGS).url
    gpus = [
        pausing("aligned", "gpuscope", 20, 20),
        pausing("shifted", "gpuscope", 12, 20),
        pausing("older", "dcgm", 3, 20),
        pausing("newer", "dcgm 4.9", 27, 20),
        pausing("unnamed", "dcgm 4.9", 8, 20, job=""),
        pausing("hidden", "gpuscope", 8, 20, job=""),
        pausing("short", "gpuscope", 11, 7),
        pausing("brief", "gpuscope", 10, 4),
        pausing("released", "dcgm", 12, 20, pause="free", job=""),
    ]
    simulated.write(url, gpus, END, interval=60)
    return url


@pytest.mark.parametrize(("days", "step"), [(7, ()), (7, ("--step", "6h")), (1, ()), (1, ("--step", "5m"))])
def test_idle_hours_do_not_depend_on_where_the_steps_fall(week: str, days: int, step: tuple[str, ...]) -> None:
    hosts = read(week, days * DAY, *step)["fleet"]["hosts"]
    minutes_an_hour = {host["host"]: 60 * host["wasted_gpu_hours"] / (24 * days) for host in hosts}
    expected = dict.fromkeys(("aligned", "shifted", "older", "newer", "unnamed", "hidden"), 20)
    assert minutes_an_hour == approx(expected | {"short": 7, "brief": 0, "released": 0}, abs=0.1)


def test_a_gpu_that_went_idle_within_the_last_step_is_listed(cluster: Cluster) -> None:
    url = cluster.prometheus(flags=simulated.FLAGS).url
    spells = [Spell(-6 * HOUR, "busy", "ann", "7"), Spell(-HOUR / 3, "idle", "ann", "7")]
    simulated.write(url, [Gpu("n1", 0, spells)], END)
    troubles = read(url, 6 * HOUR, "--step", "3h")["fleet"]["troubles"]
    assert [(each["state"], each["gpu_hours"]) for each in troubles] == [("idle", near(1 / 3))]


def test_a_desktop_does_not_hold_a_gpu(cluster: Cluster) -> None:
    url = cluster.prometheus(flags=simulated.FLAGS).url
    loads = ("desktop", "quiet desktop", "idle")
    simulated.write(url, [Gpu("n1", i, [Spell(-DAY, load, "gdm")]) for i, load in enumerate(loads)], END, interval=60)
    for step in ("1m", "1h"):
        fleet = read(url, DAY, "--step", step)["fleet"]
        assert [gpu["state"] for gpu in fleet["gpus"]] == ["free", "free", "idle"]
        assert fleet["total"]["gpu_hours"] == {"free": near(48), "idle": near(24)}


def test_the_exporter_tells_a_display_server_from_a_job(cluster: Cluster) -> None:
    lists = (["graphics"], ["compute", "graphics"], ["compute", "graphics"])
    gpus = [{"processes": [{"pid": 11 + i, "memory_mib": 700, "lists": each}]} for i, each in enumerate(lists)]
    node = cluster.node({"gpus": gpus})
    for i, name in enumerate((b"Xorg", b"gnome-shell", b"blender")):
        node.add_process(11 + i, name=name, command=name)
    prometheus = cluster.prometheus([cluster.serve(node, "--interval", "200ms", "--metrics-only")])
    prometheus.wait_for("count_over_time(gpuscope_usage_memory_bytes[1m]) > 4")
    fleet = document(prometheus.url, "--since", "3s")["fleet"]
    assert [gpu["state"] for gpu in fleet["gpus"]] == ["free", "free", "idle"]


@pytest.mark.parametrize("step", ["1m", "1h"])
def test_all_versions_of_dcgm_exporter_give_the_same_figures(cluster: Cluster, step: str) -> None:
    url = cluster.prometheus(flags=simulated.FLAGS).url
    spells = [Spell(-6 * HOUR, "idle", job="7"), Spell(-4 * HOUR, "busy", job="7")]
    versions = {"a": ["dcgm"], "b": ["dcgm 4.9"], "c": ["dcgm 4.6"], "d": ["dcgm", "dcgm 4.9"]}
    simulated.write(url, [Gpu(host, 0, spells, exporters) for host, exporters in versions.items()], END)
    # Host e is upgraded halfway.
    simulated.write(url, [Gpu("e", 0, [*spells, Spell(-3 * HOUR, "silent")], ["dcgm"])], END)
    simulated.write(url, [Gpu("e", 0, [Spell(-3 * HOUR, "busy", job="7")], ["dcgm 4.9"])], END)
    whole = read(url, 6 * HOUR, "--step", step)
    assert [gpu["host"] for gpu in whole["gpus"]] == list("abcde")
    for gpu, now in zip(whole["gpus"], whole["fleet"]["gpus"], strict=True):
        metrics = gpu["metrics"]
        assert metrics["utilization_percent"]["mean"] == approx(92 * 4 / 6, abs=1)
        assert metrics["power_watts"]["mean"] == approx(440, abs=5)
        assert (metrics["memory_used_bytes"]["max"], metrics["sm_clock_mhz"]["max"]) == (60 * 2**30, 1800)
        assert (now["state"], now["metrics"]["memory_used_bytes"]) == ("working", 60 * 2**30)
        assert now["metrics"]["utilization_percent"] == approx(92, abs=5)
    assert [host["gpu_hours"] for host in whole["fleet"]["hosts"]] == [{"working": near(4), "idle": near(2)}] * 5
    assert whole["fleet"]["jobs"][0]["utilization_percent"] == approx(92 * 4 / 6, abs=1)
    assert len(read(url, 6 * HOUR, "--job", "7")["gpus"]) == 5
    assert read(url, 6 * HOUR, "--host", "b")["driver_version"] == "590.1"


def test_a_host_that_cannot_be_read_is_never_left_out_in_silence(cluster: Cluster) -> None:
    url = cluster.prometheus(flags=simulated.FLAGS).url
    busy = [Spell(-HOUR, "busy", job="7")]
    simulated.write(url, [Gpu("gone", 3, busy, ["dcgm 4.9"]), Gpu("retired", 0, busy)], END - 2 * DAY)
    exporters = {"usual": "dcgm", "partial": "dcgm without memory", "future": "dcgm of the future"}
    simulated.write(url, [Gpu(host, 0, busy, [exporter]) for host, exporter in exporters.items()], END)
    whole = read(url, HOUR)
    states = {host: gpu["state"] for host, gpu in by(whole["fleet"]["gpus"], "host").items()}
    assert states == {"usual": "working", "partial": "working", "future": "unknown"}
    notes = " ".join(whole["notes"])
    assert "dcgm-exporter on future reports no utilisation" in notes
    assert "are left out: gone:3, retired:0." in notes


def test_an_exporter_that_never_gave_a_gpu_is_named(cluster: Cluster) -> None:
    well = cluster.serve(cluster.node({"gpus": [{}]}), "--metrics-only")
    no_driver = {"gpus": [], "faults": {"nvmlInit": "driver_not_loaded"}}
    broken = cluster.serve(cluster.node(no_driver, "node2"), "--metrics-only")
    locked_node = cluster.node({"gpus": [{}]}, "node3")
    (locked_node.folder / "token").write_text("a-token-that-prometheus-lacks")
    locked = cluster.serve(locked_node, "--metrics-only", "--token-file", str(locked_node.folder / "token"))
    prometheus = cluster.prometheus([well, broken, locked])
    prometheus.wait_for("count(count_over_time(up[1m]) > 2) == 3")
    note = next(note for note in document(prometheus.url)["notes"] if "exporters are down" in note)
    assert broken.address in note and locked.address in note and well.address not in note


def test_jobs_of_two_clusters_that_have_one_id_are_kept_apart(cluster: Cluster) -> None:
    url = cluster.prometheus(flags=simulated.FLAGS).url
    gpus = [
        Gpu("n1", 0, [Spell(-HOUR, "busy", "ann", "7")], cluster="east"),
        Gpu("n2", 0, [Spell(-HOUR, "idle", job="7")], ["dcgm"], cluster="west"),
        Gpu("n3", 0, [Spell(-HOUR, "busy", "bob", "8")], cluster="east"),
    ]
    simulated.write(url, gpus, END)
    jobs = {job["job"]: (job["user"], job["wasted_gpu_hours"]) for job in read(url, HOUR)["fleet"]["jobs"]}
    assert jobs == {"east/7": ("ann", 0), "west/7": (None, near(1)), "8": ("bob", 0)}
    assert "Give one of: east/7, west/7." in complaint(url, "--job", "7")
    for name, host in (("west/7", "n2"), ("8", "n3")):
        assert [gpu["host"] for gpu in read(url, HOUR, "--job", name)["gpus"]] == [host]
