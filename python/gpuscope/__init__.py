"""See what GPUs are doing, record a job step by step, and learn why it is slow.

    with gpuscope.record("analysis.gpuscope", sync=True) as run:
        with gpuscope.step("load"):
            ...
        with gpuscope.step("pca"):
            ...
    print(run.summary())
    run.plot("analysis.pdf")

The gpuscope program does the reading and the analysis in a process of its own. Nothing here loads the driver.
"""

from ._comparison import Comparison, compare
from ._errors import Error, GpuscopeWarning, RecorderError
from ._machine import devices, doctor, metrics, pick, processes
from ._magic import load_ipython_extension, register_if_in_ipython
from ._marks import Step, mark, step
from ._program import binary
from ._recording import Recording, read
from ._run import Run, record, start, stop
from ._sync import synchronize
from ._table import Table

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Error",
    "GpuscopeWarning",
    "RecorderError",
    "Recording",
    "Run",
    "Step",
    "Table",
    "binary",
    "compare",
    "devices",
    "doctor",
    "load_ipython_extension",
    "mark",
    "metrics",
    "pick",
    "processes",
    "read",
    "record",
    "start",
    "step",
    "stop",
    "synchronize",
]

register_if_in_ipython()
