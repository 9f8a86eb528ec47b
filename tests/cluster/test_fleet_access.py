"""Reading back what a real Prometheus scraped, over TLS and with a password; and servers that answer badly."""

import json
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import Cluster
from gateway import Gateway, Request, Response
from rig import GPUSCOPE, ROOT, Json, eventually
from test_fleet import by, complaint, document, report

PASSWORD = "c0rrect horse:battery"
HASHED = "$2b$04$SR3UxKThd8vwdPM/QmpYXeVvhfLj8L0eedXla2pNtQvyXw0HGNRSi"
LOGIN = {"GPUSCOPE_PROMETHEUS_USER": "reader", "GPUSCOPE_PROMETHEUS_PASSWORD": PASSWORD}
# gpuscope does not know that this is loopback, so it uses a proxy. libcurl 7.85 and later resolve it without DNS.
NAME = "prometheus.localhost"
TOKEN = "t0ken-of-the-tests"
EMPTY = json.dumps({"status": "success", "data": {"resultType": "vector", "result": []}})


def dcgm_text(shared_uuid: str) -> str:
    """node2's GPU again, with other figures; a pod's GPU with a blank reading; and a GPU in two MIG slices."""
    twin = f'gpu="0",UUID="{shared_uuid}",Hostname="node2.example.org",modelName="NVIDIA H200"'
    pod = 'gpu="0",UUID="GPU-pod",hostname="k1",modelName="Tesla T4",namespace="vision",pod="train-0"'
    mig = 'gpu="1",UUID="GPU-mig",hostname="k1",modelName="NVIDIA A100",GPU_I_PROFILE="3g.20gb",GPU_I_ID='
    return "".join(
        f"DCGM_FI_{name}{{{labels}}} {value}\n"
        for name, labels, value in (
            ("DEV_GPU_UTIL", twin, 5),
            ("DEV_GPU_UTIL", pod, 0),
            ("DEV_FB_USED", twin, 1),
            ("DEV_FB_USED", pod, 9000),
            ("DEV_FB_USED", mig + '"1"', 1000),
            ("DEV_FB_USED", mig + '"2"', 24),
            ("DEV_POWER_USAGE", mig + '"1"', 200),
            ("DEV_POWER_USAGE", mig + '"2"', 200),
            ("DEV_POWER_USAGE", pod, "NaN"),
            ("DEV_GPU_TEMP", pod, 9223372036854775794),
            ("PROF_PIPE_TENSOR_ACTIVE", twin, 0.25),
        )
    )


def self_signed(folder: Path, name: str) -> tuple[str, str]:
    """The paths of a new certificate and of its key."""
    certificate, key = str(folder / f"{name}.pem"), str(folder / f"{name}.key")
    making = ["req", "-x509", "-nodes", "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:127.0.0.1,DNS:{NAME}"]
    command = [ROOT / "build/env/bin/openssl", *making, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def server_tls(certificate: str, key: str, client: str | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    if client:
        context.load_verify_locations(client)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


@dataclass
class Site:
    url: str
    certificate: str

    def read(self, *arguments: str) -> Json:
        return document(self.url, "--prometheus-ca-file", self.certificate, *arguments, **LOGIN)

    def read_in(self, states: list[str], *arguments: str) -> Json:
        """The first report whose GPUs are in those states. On a busy machine, a scrape may time out."""

        def attempt() -> Json:
            result = self.read(*arguments)
            return result if [gpu["state"] for gpu in result["fleet"]["gpus"]] == states else None

        return eventually(attempt, f"the states {states}")


@pytest.fixture(scope="module")
def site(shared_cluster: Cluster) -> Iterator[Site]:
    working = {"utilization": 97, "power_w": 600, "processes": [{"pid": 11, "memory_mib": 2048, "utilization": 97}]}
    resting = {"utilization": 0, "processes": [{"pid": 12, "memory_mib": 4096, "utilization": 0}]}
    first = shared_cluster.node({"gpus": [working, resting, {"faults": {"readings": "gpu_is_lost"}}]})
    second = shared_cluster.node({"gpus": [working | {"uuid": "GPU-twin", "gpm": None}]}, "node2")
    for node in (first, second):
        node.add_process(11, slurm_job="71")
    first.add_process(12, uid=54321, slurm_job="72")
    servers = [shared_cluster.serve(first, "--dcgm-names"), shared_cluster.serve(second, "--metrics-only")]
    for server in servers:
        server.scrape_when(lambda scrape: scrape.find("gpuscope_usage_gpus", user="root"))

    certificate, key = self_signed(shared_cluster.folder, "server")
    config = str(shared_cluster.folder / "web.yml")
    tls = {"cert_file": certificate, "key_file": key}
    Path(config).write_text(json.dumps({"tls_server_config": tls, "basic_auth_users": {"reader": HASHED}}))
    with Gateway(lambda _: Response(200, dcgm_text("GPU-twin"), {"Content-Type": "text/plain"})) as dcgm:
        prometheus = shared_cluster.prometheus([*servers, dcgm.address], flags=[f"--web.config.file={config}"])
        eventually(lambda: len(dcgm.requests) >= 8, "eight scrapes")
        made = Site(f"https://{prometheus.address}", certificate)
        eventually(lambda: len(made.read()["gpus"]) == 6, "all targets")
        yield made


def test_what_was_scraped_comes_back(site: Site) -> None:
    result = site.read_in(["idle", "unknown", "working", "idle", "lost", "working"], "--since", "6h")
    gpus = {(gpu["host"], gpu["index"]): gpu for gpu in result["gpus"]}
    assert list(gpus) == [("k1", 0), ("k1", 1), ("node1", 0), ("node1", 1), ("node1", 2), ("node2", 0)]
    assert result["duration_seconds"] < 600 and result["interval_seconds"] <= 5

    def mean(host: str, index: int, metric: str) -> float | None:
        return (gpus[host, index]["metrics"].get(metric) or {}).get("mean")

    assert (mean("node1", 0, "utilization_percent"), mean("node1", 0, "power_watts")) == (97, 600)
    assert mean("node1", 2, "utilization_percent") is None
    # Ours is believed, and dcgm-exporter adds what ours lacks.
    assert (gpus["node2", 0]["metrics"]["utilization_percent"]["max"], mean("node2", 0, "tensor_active_percent")) == (
        97,
        25,
    )
    assert (mean("k1", 0, "power_watts"), mean("k1", 0, "temperature_celsius")) == (None, None)
    assert (mean("k1", 1, "memory_used_bytes"), mean("k1", 1, "power_watts")) == (2**30, 200)

    jobs = by(result["fleet"]["jobs"], "job")
    assert {job: (each["user"], each["namespace"], each["where"]) for job, each in jobs.items()} == {
        "71": ("root", None, "node1:0 node2:0"),
        "72": ("54321", None, "node1:1"),
        "train-0": (None, "vision", "k1:0"),
    }


def test_a_job_a_pod_and_a_host(site: Site) -> None:
    assert [(gpu["host"], gpu["index"]) for gpu in site.read("--job", "71")["gpus"]] == [("node1", 0), ("node2", 0)]
    assert [gpu["uuid"] for gpu in site.read("--job", "train-0")["gpus"]] == ["GPU-pod"]
    assert site.read_in(["working", "idle", "lost"], "--host", "node1")["hostname"] == "node1"


def test_the_certificate_is_checked(site: Site, tmp_path: Path) -> None:
    assert "is not trusted" in complaint(site.url, **LOGIN)
    assert report(site.url, SSL_CERT_FILE=site.certificate, **LOGIN).returncode == 0
    by_name = site.url.replace("127.0.0.1", "localhost")
    assert "name 'localhost'" in complaint(by_name, "--prometheus-ca-file", site.certificate, **LOGIN)
    assert "certificates cannot be read" in complaint(site.url, "--prometheus-ca-file", str(tmp_path / "none"))
    assert "expects HTTPS" in complaint(site.url.replace("https", "http"))


def test_the_password_comes_from_a_file_and_is_never_shown(site: Site, tmp_path: Path) -> None:
    arguments = ["--prometheus-ca-file", site.certificate, "--prometheus-user", "reader"]
    (file := tmp_path / "password").write_text(PASSWORD + "\n")
    ending = report(site.url, *arguments, "--prometheus-password-file", str(file), "--html", "-")
    assert ending.returncode == 0 and "node2" in ending.stdout and "horse" not in ending.stdout
    assert "requires authentication" in complaint(site.url, *arguments[:2])
    assert "needs a password" in complaint(site.url, *arguments)
    for message in (
        complaint(site.url, *arguments, GPUSCOPE_PROMETHEUS_PASSWORD="wrong horse"),
        complaint(site.url.replace("//", "//reader:horse@"), status=2),
        complaint(site.url + "/?token=horse", status=2),
        complaint(site.url, *arguments, "--prometheus-password-file", "horse"),
        complaint(site.url, "--prometheus-user", "reader:horse"),
    ):
        assert "horse" not in message


def test_a_token_is_sent_and_never_shown(tmp_path: Path) -> None:
    (file := tmp_path / "token").write_text(TOKEN + "\n")
    error = {"status": "error", "errorType": "internal"}
    with Gateway(lambda request: Response(500, json.dumps(error | {"error": f"saw {request.authorization}"}))) as echo:
        assert "saw Bearer ***" in complaint(echo.url, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN)
        assert TOKEN not in complaint(echo.url, "--prometheus-token-file", str(file), **LOGIN)
        assert [request.authorization for request in echo.requests] == [f"Bearer {TOKEN}"] * 2
        assert "saw Basic ***" in complaint(echo.url, **LOGIN)
        assert "line break" in complaint(echo.url, GPUSCOPE_PROMETHEUS_TOKEN="one\ntwo")
        assert "Both a token and" in complaint(echo.url, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN, **LOGIN)


def test_a_server_takes_up_a_renewed_token(cluster: Cluster, tmp_path: Path) -> None:
    (file := tmp_path / "token").write_text("first")
    with Gateway(lambda _: Response(200, EMPTY)) as empty:
        arguments = ["--prometheus", empty.url, "--prometheus-token-file", str(file)]
        server = cluster.serve(cluster.node({"gpus": []}), *arguments)
        file.write_text("second")
        assert "has no data on GPUs" in server.api("fleet")["notes"][0]
        assert (empty.requests[0].authorization, empty.requests[-1].authorization) == ("Bearer first", "Bearer second")


def test_a_redirect_stays_on_its_server() -> None:
    with Gateway(lambda _: Response(200, EMPTY)) as other, Gateway(lambda _: b"") as first:
        first.answer = lambda request: Response(302, headers={"Location": other.url + request.path})
        assert "is not followed" in complaint(first.url, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN)
        assert other.requests == []
        first.answer = lambda _: Response(302, headers={"Location": "file:///dev/null"})
        assert "is not followed" in complaint(first.url)
        first.answer = lambda request: Response(302, headers={"Location": request.path})
        assert "too many times" in complaint(first.url)
        first.answer = lambda request: (
            Response(200, EMPTY)
            if "/moved" in request.path
            else Response(307, "", {"Location": "/moved" + request.path})
        )
        assert "has no data on GPUs" in complaint(first.url)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Response(200, "<html>Sign in</html>"), "not from the Prometheus API"),
        (Response(200, EMPTY[:-9]), "not from the Prometheus API"),
        (Response(503, '{"status":"error","errorType":"timeout","error":"query timed out"}'), "--query.timeout"),
        (Response(429), "not available at the moment"),
        (Response(200, EMPTY, {"Content-Length": "999"}), "request to http://127.0.0.1"),
        (Response(200, EMPTY, {"Content-Length": "9999999999"}), "longer than 256 MiB"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n", "request to http://127.0.0.1"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;" + b"x" * 300_000, "request to http://127.0.0.1"),
        (b"SSH-2.0-server\r\n\r\n", "request to http://127.0.0.1"),
        (b"", "write https://"),
    ],
    ids=range(10),
)
def test_a_bad_answer_is_explained(answer: Response | bytes, words: str) -> None:
    with Gateway(lambda _: answer) as server:
        assert words in complaint(server.url)


def test_silence_and_absence_are_explained() -> None:
    done = threading.Event()
    with Gateway(lambda _: bytes(done.wait(60))) as silent:
        assert "did not answer within 300 ms" in complaint(silent.url, "--prometheus-timeout", "300ms")
        done.set()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert "cannot be reached" in complaint(url)
        assert "URL is not valid" in complaint(url + "x")
        serving = subprocess.run([GPUSCOPE, "serve", "-l", "0", "--prometheus", url], capture_output=True, timeout=60)
        assert (serving.returncode, serving.stdout) == (1, b"")


def test_an_answer_without_a_length_is_limited_too() -> None:
    with Gateway(lambda _: b"HTTP/1.0 200 OK\r\n\r\n" + bytes(257 << 20)) as server:
        assert "longer than 256 MiB" in complaint(server.url)


def test_a_client_certificate_is_sent(tmp_path: Path) -> None:
    server, (certificate, key) = self_signed(tmp_path, "server"), self_signed(tmp_path, "client")
    (both := tmp_path / "both.pem").write_text(Path(certificate).read_text() + Path(key).read_text())
    with Gateway(lambda _: Response(200, EMPTY), server_tls(*server, client=certificate)) as guarded:
        arguments = [guarded.url, "--prometheus-ca-file", server[0]]
        assert "--prometheus-cert-file" in complaint(*arguments)
        assert "needs a certificate" in complaint(*arguments, "--prometheus-key-file", key, status=2)
        arguments.append("--prometheus-cert-file")
        assert "--prometheus-key-file are PEM" in complaint(*arguments, certificate)
        locking = ["pkey", "-in", key, "-aes256", "-passout", "pass:horse", "-out", locked := str(tmp_path / "locked")]
        subprocess.run([ROOT / "build/env/bin/openssl", *locking], check=True)
        assert "is encrypted" in complaint(*arguments, certificate, "--prometheus-key-file", locked)
        assert guarded.requests == []
        assert "has no data on GPUs" in complaint(*arguments, certificate, "--prometheus-key-file", key)
        assert "has no data on GPUs" in complaint(*arguments, str(both))


def test_http_goes_through_a_proxy_unless_it_is_exempt() -> None:
    with Gateway(lambda _: Response(200, EMPTY)) as server, Gateway(lambda _: Response(200, EMPTY)) as proxy:
        url = server.url.replace("127.0.0.1", NAME)
        assert "has no data on GPUs" in complaint(url, http_proxy=proxy.url)
        assert proxy.requests[0].path == url + "/api/v1/query" and server.requests == []
        proxy.requests.clear()
        assert "has no data on GPUs" in complaint(url, http_proxy=proxy.url, no_proxy=NAME)
        assert "has no data on GPUs" in complaint(server.url, http_proxy=proxy.url)
        assert proxy.requests == []
        proxy.answer = lambda _: Response(502)
        assert "http_proxy is set" in complaint(url, http_proxy=proxy.url)
        for scheme in ("http", "unknown"):
            message = complaint(url, http_proxy=f"{scheme}://me:horse@{proxy.address}")
            assert "no_proxy" in message and "horse" not in message


def test_https_goes_through_a_proxy_that_never_sees_the_token(tmp_path: Path) -> None:
    certificate, key = self_signed(tmp_path, "server")
    with (
        Gateway(lambda _: Response(200, EMPTY), server_tls(certificate, key)) as server,
        Gateway(lambda _: b"") as proxy,
    ):
        proxy.tunnel_to = server
        url = server.url.replace("127.0.0.1", NAME)
        variables = {"https_proxy": proxy.url, "GPUSCOPE_PROMETHEUS_TOKEN": TOKEN}
        assert "has no data on GPUs" in complaint(url, "--prometheus-ca-file", certificate, status=1, **variables)
        assert server.requests[0].authorization == f"Bearer {TOKEN}"
        assert proxy.requests == [Request("CONNECT", url.removeprefix("https://"), "", None)] * len(server.requests)


def test_only_prometheus_needs_libcurl(tmp_path: Path) -> None:
    demo = subprocess.run([GPUSCOPE, "report", "demo:spin"], env={"LD_DEBUG": "files"}, capture_output=True, check=True)
    assert b"libsqlite3" in demo.stderr and b"libcurl" not in demo.stderr
    for name in ("libcurl.so.4", "libcurl-gnutls.so.4"):
        (tmp_path / name).write_text("not a library")
    with Gateway(lambda _: Response(200, EMPTY)) as server:
        assert "apt install libcurl4" in complaint(server.url, LD_LIBRARY_PATH=str(tmp_path))
