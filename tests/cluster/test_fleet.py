"""`--prometheus` against six hours of a made-up fleet, whose waste is known, in a real Prometheus."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest
import simulated
from conftest import Cluster, need
from gateway import Gateway, Request, Response, forward
from pytest import approx
from rig import GPUSCOPE, ROOT, Json, Prometheus, eventually
from simulated import HOUR, Gpu, Spell

HOSTILE = '</script><img src=x onerror=alert(1)>\x1b[31m"\\\n漢字'
ODD_JOB = 'a"} or up{x="\\.*'
FIRST = -6 * HOUR
BOTH = ("gpuscope", "dcgm")
FREE = Spell(FIRST, "free")
GPUS = [
    *(Gpu("a1", i, [Spell(FIRST, "busy", "alice", "101")]) for i in (0, 1)),
    *(Gpu("a1", i, [Spell(FIRST, "busy", "bob", "102"), Spell(-4 * HOUR, "idle", "bob", "102")]) for i in (2, 3)),
    *(
        Gpu(
            host, 0, [FREE, Spell(-3 * HOUR, "busy", "carol", "103"), Spell(-2 * HOUR, "stalled", "carol", "103")], BOTH
        )
        for host in ("a2.example.org", "a10")
    ),
    Gpu("a2.example.org", 1, [Spell(FIRST, "throttled", "dave", "104")], BOTH),
    Gpu("a2.example.org", 2, [FREE, Spell(-HOUR, "lost")], BOTH),
    Gpu("a3", 0, [Spell(FIRST, "busy", HOSTILE, ODD_JOB), Spell(-0.75 * HOUR, "silent")]),
    Gpu("d1", 0, [FREE, Spell(-HOUR / 2, "idle", job="105")], ["dcgm"]),
    Gpu("d1", 1, [FREE, Spell(-1.5 * HOUR, "lost")], ["dcgm"]),
    Gpu("d1", 2, [FREE, Spell(-5 * HOUR, "starved", job="106"), Spell(-4.5 * HOUR, "busy", job="107")], ["dcgm"]),
]
# The crowd is older, so that each is alone in its range.
CROWD_AGE = 10 * 24 * HOUR
TURNS_AGE = 20 * 24 * HOUR
# For a day, one job idles for two hours and another works for one.
# Then an outage, a lost GPU, half an hour that names no holder, and a GPU that has just come.
TURNS = [
    *(
        Gpu(
            host,
            0,
            [
                spell
                for start in range(-24 * HOUR, 0, 3 * HOUR)
                for spell in (Spell(start, "idle", "bob", idler), Spell(start + 2 * HOUR, "busy", "carol", worker))
            ],
            [exporter],
        )
        for host, exporter, idler, worker in (("t1", "gpuscope", "201", "202"), ("t2", "dcgm", "203", "204"))
    ),
    Gpu(
        "t4",
        0,
        [Spell(-3 * HOUR, "idle", "erin", "206"), Spell(-2 * HOUR, "silent"), Spell(-HOUR, "idle", "erin", "206")],
    ),
    Gpu("t2", 1, [Spell(-24 * HOUR, "free"), Spell(-12 * HOUR, "lost")], ["dcgm"]),
    Gpu("t5", 0, [Spell(-24 * HOUR, "free"), Spell(-10 * HOUR, "idle"), Spell(-9.5 * HOUR, "free")], ["dcgm"]),
    Gpu("t3", 0, [Spell(-HOUR / 4, "busy", "dave", "205")]),
]
# A job of five days ago, whose GPUs' indices are not their places in its report.
CROSSED_AGE = 5 * 24 * HOUR
CROSSED = [Gpu("h1", 1, [Spell(-HOUR, "busy", "ann", "301")]), Gpu("h2", 0, [Spell(-HOUR, "idle", "ann", "301")])]


def near(hours: float) -> object:
    """Each GPU's spell can be out by a scrape or so at each end."""
    return approx(hours, abs=0.04)


def long_ago(end: int) -> int:
    """When TURNS end: at a whole five minutes, so that their spells fall alike into those at any time of day."""
    return (end - TURNS_AGE) // 300 * 300


def date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def report(url: str, *arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    command = [GPUSCOPE, "report", "--prometheus", url, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env={"LANG": "C.UTF-8", **environment})


def document(url: str, *arguments: str, **environment: str) -> Json:
    ending = report(url, "--json", *arguments, **environment)
    assert ending.returncode == 0, ending.stderr
    return json.loads(ending.stdout)


def complaint(url: str, *arguments: str, status: int = 1, **environment: str) -> str:
    ending = report(url, *arguments, **environment)
    assert (ending.returncode, ending.stdout, ending.stderr.count("\n")) == (status, "", 1), ending
    return ending.stderr


def by(rows: Json, key: str) -> dict[str, Json]:
    return {row[key]: row for row in rows}


@pytest.fixture(scope="module")
def end() -> int:
    return int(time.time())


@pytest.fixture(scope="module")
def prometheus(shared_cluster: Cluster, end: int) -> Prometheus:
    server = shared_cluster.prometheus(flags=simulated.FLAGS)
    simulated.write(server.url, TURNS, long_ago(end), interval=60)
    slow = Gpu("slow", 0, [Spell(-24 * HOUR, "idle", "sam", "207")])
    simulated.write(server.url, [slow], long_ago(end) + 48 * HOUR, interval=600)
    simulated.write(server.url, simulated.crowd(192, hours=1), end - CROWD_AGE, interval=60)
    simulated.write(server.url, CROSSED, end - CROSSED_AGE)
    simulated.write(server.url, GPUS, end, ahead=HOUR)
    return server


@pytest.fixture
def gateway(prometheus: Prometheus) -> Iterator[Gateway]:
    with Gateway(lambda request: forward(request, prometheus.url)) as server:
        yield server


@pytest.fixture(scope="module")
def whole(prometheus: Prometheus, end: int) -> Json:
    return document(prometheus.url, "--until", date(end))


def test_each_gpu_counts_once_whoever_reports_it(whole: Json) -> None:
    assert sorted(gpu["uuid"] for gpu in whole["gpus"]) == sorted(gpu.uuid for gpu in GPUS)
    assert [host["host"] for host in whole["fleet"]["hosts"]] == ["a1", "a3", "a10", "a2.example.org", "d1"]
    exporters = {gpu["uuid"]: tuple(gpu["exporters"]) for gpu in whole["fleet"]["gpus"]}
    assert exporters == {gpu.uuid: tuple(gpu.exporters) for gpu in GPUS}
    assert sum(whole["fleet"]["total"]["gpu_hours"].values()) == near(6 * len(GPUS))


def test_both_exporters_come_out_in_our_units(whole: Json) -> None:
    ours, theirs = (by(whole["gpus"], "uuid")[GPUS[i].uuid] for i in (0, -1))
    assert (ours["host"], ours["index"], theirs["host"], theirs["index"]) == ("a1", 0, "d1", 2)
    for metrics in (ours["metrics"], theirs["metrics"]):
        assert 92 < metrics["utilization_percent"]["max"] < 97
        assert metrics["memory_used_bytes"]["max"] == 60 * 2**30
        assert metrics["memory_total_bytes"]["max"] == 80 * 2**30
        assert metrics["sm_clock_mhz"]["max"] == 1800
    assert ours["energy_joules"] == approx(600 * 6 * HOUR, rel=0.01)
    assert theirs["metrics"]["sm_active_percent"]["mean"] is None


def test_what_costs_most_comes_first(whole: Json) -> None:
    troubles = whole["fleet"]["troubles"]
    assert [(each["state"], each["user"], each["job"], each["where"], each["gpu_hours"]) for each in troubles] == [
        ("idle", "bob", "102", "a1:2-3", near(8)),
        ("stalled", "carol", "103", "a10:0 a2.example.org:0", near(4)),
        ("throttled", None, None, "a2.example.org:1", near(3)),
        ("lost", None, None, "d1:1", near(1.5)),
        ("lost", None, None, "a2.example.org:2", near(1)),
        ("idle", None, "105", "d1:0", near(0.5)),
        ("silent", None, None, "a3:0", near(0.75)),
    ]
    assert troubles[2]["cause"] == "overheating"
    assert troubles[4]["cause"].startswith("Xid 79")
    assert {"stalled", "throttled", "gpu-error"} <= {finding["id"] for finding in whole["findings"]}


def test_waste_is_summed_by_user_and_job(whole: Json) -> None:
    fleet = whole["fleet"]
    assert [(user["user"], user["wasted_gpu_hours"], user["held_gpu_hours"]) for user in fleet["users"]] == [
        ("bob", near(8), near(12)),
        ("carol", near(4), near(6)),
        ("dave", near(3), near(6)),
        (None, near(0.5), near(5.5)),
        ("alice", 0, near(12)),
        (HOSTILE, 0, near(5.25)),
    ]
    jobs = by(fleet["jobs"], "job")
    assert jobs["102"]["wasted_energy_joules"] == approx(120 * 8 * HOUR, rel=0.01)
    assert jobs["106"]["utilization_percent"] == approx(30, abs=3)
    assert fleet["total"]["wasted_gpu_hours"] == approx(18, abs=0.1)


def test_a_host_that_stopped_reporting_is_not_carried_on_nor_zero(whole: Json) -> None:
    metrics = by(whole["gpus"], "host")["a3"]["metrics"]
    assert metrics["utilization_percent"]["min"] > 80
    assert by(whole["fleet"]["hosts"], "host")["a3"]["gpu_hours"] == {"working": near(5.25), "silent": near(0.75)}


def test_text_names_the_waste_and_keeps_names_inert(prometheus: Prometheus) -> None:
    text = report(prometheus.url).stdout
    assert text.index("What costs most now") < text.index("GPU-hours by user") < text.index("GPU-hours by job")
    assert "12 GPUs on 5 hosts" in text and "a1:2-3" in text and "onerror" in text and "\x1b" not in text
    assert report(prometheus.url, "--fail-on", "stalled").returncode == 3
    assert report(prometheus.url, "--host", "a1", "--fail-on", "stalled").returncode == 0


def test_a_job_is_its_gpus_while_it_had_them(prometheus: Prometheus, end: int) -> None:
    hung = document(prometheus.url, "--job", "103", "--until", date(end))
    assert [(gpu["host"], gpu["in_job"]) for gpu in hung["gpus"]] == [("a10", True), ("a2.example.org", True)]
    assert hung["duration_seconds"] == approx(3 * HOUR, abs=60)
    assert len(by(hung["findings"], "id")["stalled"]["gpus"]) == 2
    ended = document(prometheus.url, "--job", "106")
    assert ended["duration_seconds"] == approx(HOUR / 2, abs=60)
    assert ended["gpus"][0]["metrics"]["utilization_percent"]["max"] < 40  # The next job's is 92.
    assert [job["job"] for job in ended["fleet"]["jobs"]] == ["106"]
    assert [gpu["host"] for gpu in document(prometheus.url, "--job", ODD_JOB)["gpus"]] == ["a3"]
    assert len(document(prometheus.url, "--job", "103", "--host", "a10")["gpus"]) == 1


def test_a_long_step_keeps_its_holders_apart_and_invents_no_hours(prometheus: Prometheus, end: int) -> None:
    day = ("--since", date(long_ago(end) - 24 * HOUR), "--until", date(long_ago(end)))
    coarse = document(prometheus.url, *day, "--step", "3h")
    jobs = by(coarse["fleet"]["jobs"], "job")
    for idler, worker in ((jobs["201"], jobs["202"]), (jobs["203"], jobs["204"])):
        assert (idler["wasted_gpu_hours"], worker["wasted_gpu_hours"]) == (near(16), 0)
        assert (idler["utilization_percent"], worker["utilization_percent"]) == (0, approx(92, abs=1))
        assert idler["wasted_energy_joules"] == approx(120 * idler["wasted_gpu_hours"] * HOUR, rel=0.02)
    hosts = by(coarse["fleet"]["hosts"], "host")
    assert hosts["t2"]["gpu_hours"]["lost"] == approx(12, abs=0.1)
    assert hosts["t5"]["wasted_gpu_hours"] == approx(0.5, abs=0.1)
    means = [gpu["metrics"]["utilization_percent"]["mean"] for gpu in coarse["gpus"] if gpu["index"] == 0]
    assert means[:2] == approx([92 / 3, 92 / 3], abs=1)
    assert jobs["205"]["held_gpu_hours"] == approx(0.25, abs=0.1)
    assert any("shorter stalls and throttling may be missed" in note for note in coarse["notes"])
    assert document(prometheus.url, *day, "--job", "201")["gpus"][0]["metrics"]["utilization_percent"]["mean"] < 2


def test_scrapes_that_are_rarer_than_five_minutes_lose_no_hours(prometheus: Prometheus, end: int) -> None:
    until = long_ago(end) + 48 * HOUR
    rare = document(prometheus.url, "--since", date(until - 24 * HOUR), "--until", date(until), "--step", "1h")
    assert rare["fleet"]["total"]["gpu_hours"] == {"idle": approx(24, abs=0.2)}


def test_a_jobs_report_tells_of_an_outage(prometheus: Prometheus, end: int) -> None:
    job = document(prometheus.url, "--job", "206", "--since", "21d", "--until", date(long_ago(end)))
    assert any("no samples of GPU t4:0" in note for note in job["notes"])
    assert job["fleet"]["troubles"][0]["gpu_hours"] == near(2)


def test_a_host_is_found_by_its_short_name(prometheus: Prometheus) -> None:
    assert [gpu["index"] for gpu in document(prometheus.url, "--host", "A2")["gpus"]] == [0, 1, 2]
    assert len(document(prometheus.url, "--prometheus-match", 'job="dcgm"')["gpus"]) == 7


def test_what_is_not_there_is_said(prometheus: Prometheus) -> None:
    assert "It has data on a1, a10" in complaint(prometheus.url, "--host", "a.*")
    assert "no data on GPUs of job 10" in complaint(prometheus.url, "--job", "10")
    assert "has no data on GPUs between" in complaint(prometheus.url, "--since", "3d", "--until", "2d")
    assert "--since must be in the past" in complaint(prometheus.url, "--since", "1h", "--until", "2h")
    assert "--prometheus-match" in complaint(prometheus.url, "--prometheus-match", "a=b")
    assert f"Leave out /graph, and give {prometheus.url}." in complaint(prometheus.url + "/graph")
    assert "Check --prometheus-match" in complaint(prometheus.url, "--prometheus-match", 'cluster="none"')
    for when in ("yesterday", "6", "2026-02-31"):
        assert "neither a duration nor a date" in complaint(prometheus.url, "--since", when, status=2)
    assert "and 2020-01-02T00:00:00" in complaint(
        prometheus.url, "--since", "2020-01-01", "--until", "2020-01-02T01:00:00+01:00"
    )
    assert "cannot be combined" in complaint(prometheus.url, "demo:spin", status=2)


def test_more_than_11000_points_come_in_pieces(gateway: Gateway, end: int) -> None:
    fine = document(gateway.url, "--host", "a1", "--until", date(end), "--step", "1s")
    asked = [each for each in gateway.requests if "gpu_utilization_ratio{" in each["query"]]
    assert [round(float(each["end"]) - float(each["start"])) + 1 > 10_000 for each in asked] == [True, True]
    assert fine["fleet"]["step_seconds"] == 1
    assert fine["fleet"]["total"]["gpu_hours"] == {"working": near(16), "idle": near(8)}
    assert "too large" in complaint(gateway.url, "--since", "7d", "--step", "1s")


def test_a_long_range_narrows_to_the_samples(prometheus: Prometheus, end: int) -> None:
    fleet = document(prometheus.url, "--since", "365d", "--host", "a1", "--until", date(end))["fleet"]
    assert fleet["step_seconds"] == 30
    assert fleet["total"]["wasted_gpu_hours"] == near(8)


def test_queries_do_not_grow_with_the_fleet(gateway: Gateway, end: int) -> None:
    counts = {}
    for match in ('instance=~"gpu00[18].*",gpu="0"', 'instance=~"gpu.*"'):
        gateway.requests.clear()
        arguments = ["--since", date(end - CROWD_AGE - HOUR), "--until", date(end - CROWD_AGE), "--step", "2m"]
        fleet = document(gateway.url, *arguments, "--prometheus-match", match)["fleet"]
        assert fleet["queries"] == len(gateway.requests)
        counts[len(fleet["gpus"])] = len(gateway.requests)
    assert counts.keys() == {2, 192} and counts[2] == counts[192]


def test_a_long_query_is_posted(prometheus: Prometheus, gateway: Gateway) -> None:
    match = f'instance=~"a1:9477|{"x" * 5000}"'
    for url in (prometheus.url, gateway.url):
        assert len(document(url, "--prometheus-match", match, "--since", "10m")["gpus"]) == 4
    assert {each.method for each in gateway.requests[1:]} == {"POST"}


def test_warnings_are_shown_and_nan_is_unknown(prometheus: Prometheus, gateway: Gateway) -> None:
    def tamper(request: Request) -> Response:
        answer = json.loads(forward(request, prometheus.url).body) | {"warnings": ["store 7 is away"]}
        for name, value in (("power_watts{", "NaN"), ("temperature_celsius{", "+Inf")):
            for series in answer["data"]["result"] if name in request["query"] else []:
                series["values"] = [[time, value] for time, _ in series["values"]]
        return Response(200, json.dumps(answer))

    gateway.answer = tamper
    result = document(gateway.url, "--host", "a1", "--since", "10m")
    assert sum("store 7 is away" in note for note in result["notes"]) == 1
    assert result["gpus"][0]["metrics"]["power_watts"]["mean"] is None
    assert result["gpus"][0]["metrics"]["temperature_celsius"]["mean"] is None
    assert result["gpus"][0]["metrics"]["utilization_percent"]["mean"] == approx(92, abs=3)
    assert "store 7 is away" in report(gateway.url, "--since", "10m").stdout


def test_prometheus_own_limits_are_explained(cluster: Cluster, end: int) -> None:
    strict = cluster.prometheus(flags=[*simulated.FLAGS, "--query.max-samples=50"])
    simulated.write(strict.url, GPUS[:1], end)
    assert "too many samples" in (message := complaint(strict.url)) and "shorter time" in message


def test_the_server_reads_only_the_end_of_its_window_again(cluster: Cluster, gateway: Gateway) -> None:
    server = cluster.serve(cluster.node({"gpus": []}), "--prometheus", gateway.url)
    assert server.api("meta")["mode"] == "fleet"
    server.api("fleet")
    gateway.requests.clear()
    again = server.api("fleet")
    spans = [float(each["end"]) - float(each["start"]) for each in gateway.requests if each["step"]]
    assert spans and max(spans) <= 180
    fresh = document(
        gateway.url, "--since", date(again["from_unix_seconds"]), "--until", date(again["to_unix_seconds"])
    )
    assert again["total"]["gpu_hours"] == approx(fresh["fleet"]["total"]["gpu_hours"], abs=0.1)
    assert [gpu["state"] for gpu in again["gpus"]] == [gpu["state"] for gpu in fresh["fleet"]["gpus"]]


def test_the_server_has_every_route_for_a_host_or_job(cluster: Cluster, prometheus: Prometheus) -> None:
    server = cluster.serve(cluster.node({"gpus": []}), "--prometheus", prometheus.url)
    assert len(server.api("snapshot")["gpus"]) == len(GPUS)
    assert server.api("meta?job=103")["has_job"]
    assert server.api("series?host=a1&since=600")["gpus"][2]["metrics"]["utilization_percent"]["mean"][-1] == 0
    assert "stalled" in by(server.api("report?job=103")["findings"], "id")
    assert GPUS[0].uuid in server.get(f"/api/csv?host=a1&since=600&token={server.token}")[1]
    assert server.get(f"/api/fleet?since=x&token={server.token}")[0] == 400
    assert server.get("/api/fleet")[0] == 403


def test_the_server_outlives_an_outage_and_ends_during_one(
    cluster: Cluster, prometheus: Prometheus, gateway: Gateway
) -> None:
    server = cluster.serve(cluster.node({"gpus": []}), "--prometheus", gateway.url, "--prometheus-timeout", "1h")
    gateway.answer = lambda _: Response(503, "starting")
    status, body = server.get(f"/api/fleet?token={server.token}")
    assert (status, "not available at the moment" in json.loads(body)["error"]) == (502, True)
    gateway.answer = lambda request: forward(request, prometheus.url)
    assert len(server.api("fleet")["gpus"]) == len(GPUS)

    gateway.requests.clear()
    gateway.answer = lambda _: eventually(lambda: server.process.poll() is not None) and b""
    with ThreadPoolExecutor() as pool:
        pool.submit(server.get, f"/api/fleet?token={server.token}")
        eventually(lambda: gateway.requests)
        server.process.terminate()
        assert server.process.wait(60) == 0


def run_page_tests(name: str, url: str) -> None:
    need("chromium", "chromium")
    command = [ROOT / "build/env-web/bin/node", "--test", "--test-reporter=spec", f"tests/{name}.cluster.ts"]
    subprocess.run(command, cwd=ROOT / "web", env=os.environ | {"PROMETHEUS_URL": url}, check=True, timeout=600)


def test_the_page(prometheus: Prometheus) -> None:
    run_page_tests("fleet", prometheus.url)
