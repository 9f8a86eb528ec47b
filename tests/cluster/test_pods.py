"""Pods and containers, from /metrics through a real Prometheus to the fleet's waste."""

import json
import time
from urllib.parse import urlencode

import pytest
import simulated
from conftest import Cluster
from pytest import approx
from rig import Json, Node, Prometheus, Server, eventually, get
from simulated import HOUR, Gpu, Pod, Spell
from test_deploy import answer, filled, targets
from test_fleet import by, complaint, date, document, near, report, run_page_tests

END = int(time.time()) // 300 * 300
KINDS = {
    "ours": ["gpuscope in a pod"],
    "honoured-ours": ["gpuscope in a pod, honoured"],
    "dcgm": ["dcgm in a pod"],
    "honoured-dcgm": ["dcgm in a pod, honoured"],
    "both": ["gpuscope in a pod", "dcgm in a pod, honoured"],
}


def node(host: str) -> list[Gpu]:
    """Six hours of five GPUs."""
    first = -6 * HOUR
    free = Spell(first, "free")
    sharing = [Pod("vision", f"train-{host}", 1), Pod("speech", f"serve-{host}", 0)]
    spells = [
        [free, Spell(-4 * HOUR, "busy", pods=sharing), Spell(-2 * HOUR, "idle", pods=sharing)],
        [Spell(first, "idle", pods=[Pod("hub", "jupyter-ann", jupyterhub_user="ann")]), Spell(-3 * HOUR, "free")],
        # A job in the exporter's namespace is still a job.
        [Spell(first, "busy", pods=[Pod("monitoring", "worker-0")])],
        [free, Spell(-HOUR, "idle", pods=[Pod("vision", "worker-0")])],
        [free, Spell(-HOUR / 2, "lost")],
    ]
    return [Gpu(host, index, each, KINDS[host]) for index, each in enumerate(spells)]


@pytest.fixture(scope="module")
def url(shared_cluster: Cluster) -> str:
    url = shared_cluster.prometheus(flags=simulated.FLAGS).url
    simulated.write(url, [gpu for host in KINDS for gpu in node(host)], END, interval=60, ahead=HOUR)
    return url


def read(url: str, *arguments: str) -> Json:
    return document(url, "--since", date(END - 6 * HOUR), "--until", date(END), *arguments)


@pytest.mark.parametrize("step", ["1m", "1h"])
@pytest.mark.parametrize("host", KINDS)
def test_waste_adds_up_by_namespace_whoever_reports_it(url: str, host: str, step: str) -> None:
    whole = read(url, "--host", host, "--step", step)
    fleet = whole["fleet"]
    hours = {each["namespace"]: (each["wasted_gpu_hours"], each["held_gpu_hours"]) for each in fleet["namespaces"]}
    assert hours.pop(None) == (approx(0.5, abs=0.5 if step == "1h" else 0.04), 0)
    assert hours == {
        "hub": (near(3), near(3)),
        "vision": (near(2), near(3)),
        "speech": (near(1), near(2)),
        "monitoring": (0, near(6)),
    }
    for key in ("wasted_gpu_hours", "held_gpu_hours"):
        assert sum(each[key] for each in fleet["namespaces"]) == approx(fleet["total"][key], abs=1e-5)
    assert fleet["total"]["utilization_percent"] == approx(92 * 8 / 14, abs=1)
    shared = whole["gpus"][0]["metrics"]
    assert shared["utilization_percent"]["mean"] == approx(92 / 3, abs=1)
    assert shared["memory_used_bytes"]["max"] == 60 * 2**30
    assert [[each["pod"] for each in gpu["holders"]] for gpu in fleet["gpus"][1:]] == [
        [],
        ["worker-0"],
        ["worker-0"],
        [],
    ]
    assert {user["user"] for user in fleet["users"]} == ({None} if "dcgm" in host else {"ann", "root"})


def test_a_pod_is_a_job(url: str) -> None:
    jobs = by(read(url)["fleet"]["jobs"], "job")
    assert [jobs["vision/worker-0"][key] for key in ("pod", "namespace", "container")] == ["worker-0", "vision", "main"]
    assert "Give one of: monitoring/worker-0, vision/worker-0." in complaint(url, "--job", "worker-0")
    assert [gpu["index"] for gpu in read(url, "--job", "vision/worker-0")["gpus"]] == [3] * len(KINDS)
    for host in KINDS:
        assert "no data on GPUs of job" in complaint(url, "--job", f"agent-{host}")
        assert [gpu["host"] for gpu in read(url, "--job", f"train-{host}")["gpus"]] == [host]


def test_the_text_has_namespaces_only_where_there_are_pods(url: str, cluster: Cluster) -> None:
    text = report(url).stdout
    assert "GPU-hours by namespace" in text and "GPU-hours by user" in text and "agent" not in text
    assert "GPU-hours by user" not in report(url, "--host", "dcgm").stdout
    slurm = cluster.prometheus(flags=simulated.FLAGS).url
    simulated.write(slurm, [Gpu("n1", 0, [Spell(-HOUR, "idle", "ann", "7"), Spell(-HOUR / 2, "lost")])], END)
    assert not [word for word in ("namespace", "pod", "container") if word in report(slurm).stdout.lower()]
    assert document(slurm)["fleet"]["namespaces"] == []


def test_the_dashboard_names_pods_and_jupyterhub_users(url: str) -> None:
    panels = dict(targets())

    def shown(title: str, host: str) -> dict[str, float]:
        query = filled(panels[title]["expr"], host).replace("[8s]", "[5m]")
        found = json.loads(get(f"{url}/api/v1/query?{urlencode({'query': query, 'time': END - 3.5 * HOUR})}")[1])
        return {" ".join(each["metric"].values()): float(each["value"][1]) for each in found["data"]["result"]}

    for host in ("ours", "honoured-ours"):
        assert shown("GPUs by user", host) == {"ann": 1, "root": 2}
        assert list(shown("Held but idle, over this range", host)) == ["hub/jupyter-ann ann"]


def test_the_page(url: str) -> None:
    run_page_tests("pods", url)


# The second leaves only dcgm-exporter's names.
MATCHES = ('job="gpuscope"', 'uuid=""')


def held(*pids: int) -> Json:
    return {"processes": [{"pid": pid, "memory_mib": 2048, "utilization": 0} for pid in pids]}


def add_pod(machine: Node, pid: int, digit: str) -> None:
    machine.add_process(pid)
    cgroup = f"0::/kubepods/burstable/pod{digit * 8}-2222-3333-4444-555555555555/{digit * 64}\n"
    (machine.folder / f"proc/{pid}/cgroup").write_text(cgroup)


def scraping_a_pod(cluster: Cluster, server: Server, honor_labels: bool) -> Prometheus:
    target = {"targets": [server.address], "labels": {"namespace": "monitoring", "pod": "agent", "container": "agent"}}
    prometheus = cluster.prometheus(scrape_config={"static_configs": [target], "honor_labels": honor_labels})
    prometheus.wait_for("count_over_time(gpuscope_usage_gpus[1m]) > 4")
    return prometheus


@pytest.mark.parametrize("honor_labels", [False, True])
def test_pods_without_names_are_apart_and_never_the_exporters_pod(cluster: Cluster, honor_labels: bool) -> None:
    machine = cluster.node({"gpus": [held(11, 12), held(13), {}]})
    add_pod(machine, 11, "a")
    add_pod(machine, 12, "b")
    machine.add_process(13)
    server = cluster.serve(machine, "--interval", "200ms", "--metrics-only", "--dcgm-names")
    server.scrape_when(lambda scrape: len(scrape.find("gpuscope_usage_gpus", user="root")) == 3)
    prometheus = scraping_a_pod(cluster, server, honor_labels)

    pods = ["k8s:aaaaaaaaaaaa", "k8s:bbbbbbbbbbbb"]
    for match in MATCHES:
        fleet = document(prometheus.url, "--since", "3s", "--prometheus-match", match)["fleet"]
        assert sorted(job["job"] for job in fleet["jobs"]) == pods
        assert [gpu["state"] for gpu in fleet["gpus"]] == ["idle", "idle", "free"]
        assert [job["held_gpu_hours"] for job in fleet["jobs"]] == approx(
            [fleet["total"]["held_gpu_hours"] / 4] * 2, rel=0.01
        )
        assert fleet["namespaces"] == []
    assert [gpu["index"] for gpu in document(prometheus.url, "--job", pods[0])["gpus"]] == [0]

    panels = dict(targets())
    assert eventually(lambda: answer(prometheus, panels["Held"]))[0]["value"][1] == "2"
    wasted = eventually(lambda: answer(prometheus, panels["Held but idle, over this range"]))
    assert [each["metric"] for each in wasted] == [{"user": "root"}]


def test_the_kubelets_names_reach_the_fleet(cluster: Cluster) -> None:
    machine = cluster.node({"gpus": [held(11, 12)]})
    logs = machine.folder / "var/log/containers"
    logs.mkdir(parents=True)
    for pid, digit, name in ((11, "a", "train_vision_main"), (12, "b", "serve_speech_api")):
        add_pod(machine, pid, digit)
        (logs / f"{name}-{digit * 64}.log").touch()
    server = cluster.serve(machine, "--interval", "200ms", "--metrics-only", "--dcgm-names")
    server.scrape_when(lambda scrape: len(scrape.find("gpuscope_usage_gpus", runs_in="pod")) == 2)
    prometheus = scraping_a_pod(cluster, server, honor_labels=False)
    for match in MATCHES:
        fleet = document(prometheus.url, "--since", "3s", "--prometheus-match", match)["fleet"]
        jobs = {(job["namespace"], job["job"], job["container"]) for job in fleet["jobs"]}
        assert jobs == {("vision", "train", "main"), ("speech", "serve", "api")}
        halves = [fleet["total"]["wasted_gpu_hours"] / 2] * 2
        assert halves[0] > 0 and [each["wasted_gpu_hours"] for each in fleet["namespaces"]] == approx(halves, rel=0.01)
