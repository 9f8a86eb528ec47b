"""Has the CUDA driver load gpuscope's tracing library into this process, as `gpuscope run --trace` does for a job."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping

from ._errors import Error
from ._sync import cuda_has_started

_OPTIONS = "GPUSCOPE_TRACE_OPTIONS"
_LIBRARIES = ("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH")


def check_can_trace() -> None:
    if os.environ.get(_OPTIONS):
        raise Error(
            "Another recording already traces this process, and only one can. Leave out `trace`, or start Python "
            "without --trace, --nvtx and --blocking-sync."
        )
    if cuda_has_started():
        raise Error(
            "Tracing has to begin before CUDA starts, and CUDA has already started in this process. Restart Python or "
            "the notebook's kernel, and begin the recording before anything uses the GPU, even "
            "torch.cuda.is_available(). For a script, use `gpuscope run --trace -- python script.py`."
        )


class Trace:
    """Keeps the variables that the recorder asked for in the environment, where the CUDA driver finds them."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._libraries = {variables[name] for name in _LIBRARIES if name in variables}
        self._before = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)

    def end(self) -> None:
        """Waits until the library has sent its last sums. It then stops tracing."""
        with contextlib.suppress(OSError, ImportError):  # CUDA never started, so the library is not loaded.
            import ctypes

            while self._libraries:
                ctypes.CDLL(self._libraries.pop(), mode=os.RTLD_NOLOAD).gpuscope_end_trace()
        while self._before:
            name, value = self._before.popitem()
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
