"""`--prometheus` aimed at something that is not Prometheus: the error must name what is there, and what to do."""

import json

import pytest
from conftest import Cluster
from gateway import Gateway, Response
from test_fleet import complaint

TOKEN = "t0ken-of-the-tests"
TOKEN_OPTION, PASSWORD_OPTION = "--prometheus-token-file", "--prometheus-password-file"
GRAFANA_REFUSAL = Response(401, '{"message":"Unauthorized","messageId":"auth.unauthorized","statusCode":401}')
LOGIN_FORM = '<form><input name="secret" type="password"></form>'


def page(title: str, body: str = "", status: int = 200) -> Response:
    return Response(status, f"<!DOCTYPE html><html><head><title>{title}</title></head><body>{body}</body></html>")


def challenge(header: str) -> Response:
    return Response(401, "Unauthorized\n", {"WWW-Authenticate": header})


def complaint_about(answer: Response, path: str = "", **environment: str) -> str:
    with Gateway(lambda _: answer) as server:
        return complaint(server.url + path, **environment)


def offered(message: str) -> list[str]:
    return [option for option in (TOKEN_OPTION, PASSWORD_OPTION) if option in message]


@pytest.mark.parametrize(
    ("answer", "cause", "remedy"),
    [
        (page("Error response", status=404), "no Prometheus API at", "port 9090"),
        (page("Our Wiki"), 'the web page "Our Wiki"', "port 9090"),
        (Response(200, '{"cluster_name": "search"}'), "not from the Prometheus API", "port 9090"),
        (Response(200, "# HELP up Whether it is up.\nup 1\n"), "is an exporter", "that scrapes it"),
        (page("Node Exporter", '<a href="/metrics">Metrics</a>'), "is an exporter", "that scrapes it"),
        (page("Grafana", LOGIN_FORM), "looks like Grafana", "data source"),
        (GRAFANA_REFUSAL, "looks like Grafana", "data source"),
        (challenge("Negotiate"), "does not support (HTTP 401, Negotiate)", "port 9090"),
    ],
    ids=["files", "wiki", "json", "metrics", "exporter", "grafana-page", "grafana-api", "kerberos"],
)
def test_another_program_is_named_and_no_credentials_are_asked_for(answer: Response, cause: str, remedy: str) -> None:
    message = complaint_about(answer)
    assert cause in message and remedy in message
    assert offered(message) == [] and "authentication" not in message


@pytest.mark.parametrize("arguments", [[], ["--metrics-only"]], ids=["page", "metrics-only"])
def test_our_own_server_is_recognised(cluster: Cluster, arguments: list[str]) -> None:
    url = "http://" + cluster.serve(cluster.node({"gpus": [{}]}), *arguments).address
    for message in (complaint(url), complaint(url + "/metrics"), complaint(url, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN)):
        assert "is `gpuscope serve`, not Prometheus" in message and "that scrapes it" in message
        assert offered(message) == []


def test_a_wrong_path_on_a_real_prometheus(cluster: Cluster) -> None:
    url = cluster.prometheus().url
    for path in ("/graph", "/api/v1", "/api/v1/query"):
        assert f"Leave out {path}, and give {url}." in complaint(url + path)
    assert f"Check the path /prometheus, or try {url} without it." in complaint(url + "/prometheus")
    assert "is what Prometheus scrapes" in complaint(url + "/metrics")


def test_a_login_page_is_named() -> None:
    with Gateway(
        lambda request: (
            page("Portal", LOGIN_FORM) if request.path == "/login" else Response(302, "", {"Location": "/login"})
        )
    ) as portal:
        redirected = complaint(portal.url)
    for message in (redirected, complaint_about(page("Sign In", status=403))):
        assert "answers with a login page" in message and offered(message) == [TOKEN_OPTION]


def test_a_403_is_not_taken_for_a_request_to_log_in() -> None:
    denied = Response(403, "<Error><Code>AccessDenied</Code></Error>")
    message = complaint_about(denied)
    assert "the answer is not from Prometheus. Check the host and the port" in message
    assert "requires authentication" not in message
    assert "refuses this machine or these credentials" in complaint_about(denied, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN)


def test_a_401_names_the_credentials_that_the_server_takes() -> None:
    message = complaint_about(challenge('Basic realm="Wiki"'))
    assert '(HTTP 401, Basic realm="Wiki")' in message and "does not show whether it is Prometheus" in message
    assert offered(message) == [PASSWORD_OPTION]
    assert offered(complaint_about(challenge("Bearer"))) == [TOKEN_OPTION]
    assert offered(complaint_about(Response(401))) == [TOKEN_OPTION, PASSWORD_OPTION]
    assert TOKEN_OPTION in complaint_about(GRAFANA_REFUSAL, "/api/datasources/proxy/uid/abc")


def test_the_url_is_not_doubted_when_the_api_itself_refuses() -> None:
    refusal = Response(401, json.dumps({"status": "error", "error": "no credentials"}))
    message = complaint_about(refusal)
    assert "Prometheus at" in message and "requires authentication" in message and "9090." not in message
    assert "does not accept these credentials" in complaint_about(refusal, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN)


def test_what_a_server_says_is_quoted_safely() -> None:
    for answer in (page(f"saw {TOKEN}\n\x1b[31m" + "x" * 5000), challenge(f'Bearer realm="saw {TOKEN}"')):
        message = complaint_about(answer, GPUSCOPE_PROMETHEUS_TOKEN=TOKEN)
        assert "saw ***" in message and "\x1b" not in message and len(message) < 1000
