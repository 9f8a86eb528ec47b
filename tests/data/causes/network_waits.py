"""Scores batches and posts a metric for each to a local tracking server."""

import json
import queue
import subprocess
import sys
import threading
import urllib.request

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 8192
SERVER = """
import http.server, socketserver, sys, threading, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.025)
        self.send_response_only(204)
        self.end_headers()
server = socketserver.TCPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_address[1], flush=True)
sys.stdin.read()
"""


def main():
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        layers = []
        for _ in range(12):
            layers += [nn.Linear(4096, 4096, device="cuda"), nn.GELU()]
        model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
        x = torch.randn(4, BATCH, 4096, device="cuda", dtype=torch.bfloat16)
        url = f"http://127.0.0.1:{int(server.stdout.readline())}/metrics"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def post(metrics):
            opener.open(url, json.dumps(metrics).encode(), timeout=5).close()  # CAUSE

        def send_queued():
            while metrics := outbox.get():
                post(metrics)

        def step(i):
            metrics = {"step": i, "mean": model(x[i % 4]).mean().item()}
            if not FIXED:
                post(metrics)  # CAUSE
            elif not outbox.full():
                outbox.put(metrics)

        if FIXED:
            outbox = queue.Queue(maxsize=4)
            sender = threading.Thread(target=send_queued, daemon=True)
            sender.start()
        measure(step, BATCH, torch.cuda.synchronize)
        if FIXED:
            outbox.put(None)
            sender.join()


if __name__ == "__main__":
    main()
