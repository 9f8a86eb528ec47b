"""Holds 12 GB like a notebook that was left open, with a heartbeat and nothing else."""

import time

import cupy as cp
from pacing import work_for

table = cp.zeros(1_500_000_000)
work_for(7, lambda: time.sleep(0.25))
