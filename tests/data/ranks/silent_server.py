"""Rank 1 asks a server of the job's own, which never answers."""

import socket
import time

import torch
from common import RANK, finish, start

model, optimiser = start()
batch = torch.randn(131072, 1024, device="cuda")
server = socket.create_server(("127.0.0.1", 0))
began = time.time()
for step in range(100000):
    if RANK == 1 and step == 80:
        with socket.create_connection(server.getsockname()) as connection:
            connection.recv(1)  # CAUSE
    loss = model(batch).square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    last = loss.item()
finish(began, 100000)
