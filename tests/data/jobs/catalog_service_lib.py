"""Local stand-in for the catalog service. Prints its port, then serves until its stdin closes."""

import json
import random
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROUND_TRIP_S = 0.018


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        threading.Event().wait(ROUND_TRIP_S)
        body = json.dumps({"profile": [round(random.random(), 4) for _ in range(64)]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_address[1], flush=True)
    sys.stdin.read()
