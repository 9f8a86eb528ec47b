"""Small HTTP servers on loopback: a proxy in front of Prometheus, as sites have, and whatever else a test needs."""

import select
import socket
import ssl
import threading
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rig import get


@dataclass
class Request:
    method: str
    path: str
    form: str
    authorization: str | None

    def __getitem__(self, name: str) -> str:
        return urllib.parse.parse_qs(self.form).get(name, [""])[0]


@dataclass
class Response:
    status: int
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


class Gateway(ThreadingHTTPServer):
    """`answer` gives a Response, or bytes that are sent as they are. `requests` are all that came."""

    tunnel_to: "Gateway"
    """Where CONNECT leads, whatever it asks for."""

    def __init__(self, answer: Callable[[Request], Response | bytes], tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.requests: list[Request] = []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """gpuscope hangs up on its other queries once one has failed."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Gateway

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        form = query or self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append(request := Request(self.command, path, form, self.headers.get("Authorization")))
        response = self.server.answer(request)
        if isinstance(response, Response):
            self.send_response(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            if "Content-Length" not in response.headers:
                self.send_header("Content-Length", str(len(response.body.encode())))
            self.end_headers()
            response = response.body.encode()
        self.wfile.write(response)

    do_POST = do_GET

    def do_CONNECT(self) -> None:
        self.server.requests.append(Request(self.command, self.path, "", self.headers.get("Authorization")))
        with socket.create_connection(("127.0.0.1", self.server.tunnel_to.server_port)) as target:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: target, target: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def log_message(self, *_: Any) -> None:
        pass


def forward(request: Request, url: str) -> Response:
    return Response(*get(f"{url}{request.path}?{request.form}"))
