"""Evaluates a deep, narrow policy network at a small batch."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 64, 256


def capture(model, static_input):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        model(static_input)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        static_output = model(static_input)
    return graph, static_output


def main():
    layers = []
    for _ in range(300):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16), nn.Tanh()]
    model = nn.Sequential(*layers).requires_grad_(False)
    x = torch.randn(16, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    if FIXED:
        static_input = x[0].clone()
        graph, static_output = capture(model, static_input)

    def step(i):
        if FIXED:
            static_input.copy_(x[i % 16])
            graph.replay()
            return static_output
        return model(x[i % 16])  # CAUSE

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
