"""Waits for the GPU work that this process has queued.

A framework's own `synchronize` creates a context where there is none, which takes half a gigabyte of the GPU, and
waits for one device only. So this asks the CUDA driver, if a framework has loaded it, for the contexts that exist.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any

_jax_is_inherited = False


def synchronize() -> None:
    """Waits for all that PyTorch, CuPy, JAX, Numba or any other CUDA library has queued, on every GPU and stream.

    It imports no framework and creates no CUDA context. A kernel's error is left for its framework to raise.
    """
    _wait_for_jax()
    with contextlib.suppress(OSError, AttributeError):  # The driver is not loaded, or is a stub.
        _wait_for_contexts(_driver())


def cuda_has_started() -> bool:
    with contextlib.suppress(OSError, AttributeError, ImportError):
        from ctypes import c_int, pointer

        return not _driver().cuDeviceGetCount(pointer(c_int()))  # It fails until a framework has called cuInit.
    return False


@functools.cache
def _driver() -> Any:
    import ctypes

    return ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)


def _wait_for_contexts(cuda: Any) -> None:
    from ctypes import c_int, c_uint, c_void_p, pointer

    count, current = c_int(), c_void_p()
    # These fail before a framework has called cuInit, and in a forked child of a process that had.
    if cuda.cuDeviceGetCount(pointer(count)) or cuda.cuCtxGetCurrent(pointer(current)):
        return
    if current.value:
        if _is_capturing_graph():
            return
        cuda.cuCtxSynchronize()
    for ordinal in range(count.value):
        device, active, context = c_int(), c_int(), c_void_p()
        cuda.cuDeviceGet(pointer(device), ordinal)
        cuda.cuDevicePrimaryCtxGetState(device, pointer(c_uint()), pointer(active))
        if not active.value or cuda.cuDevicePrimaryCtxRetain(pointer(context), device):
            continue
        try:
            if context.value != current.value and not cuda.cuCtxPushCurrent_v2(context):
                try:
                    cuda.cuCtxSynchronize()
                finally:  # Ctrl-C must not leave the framework on another GPU.
                    cuda.cuCtxPopCurrent_v2(pointer(c_void_p()))
        finally:
            cuda.cuDevicePrimaryCtxRelease_v2(device)


def _is_capturing_graph() -> bool:
    """A wait would spoil the CUDA graph that is being captured."""
    torch, cupy = sys.modules.get("torch.cuda"), sys.modules.get("cupy.cuda")
    try:
        if torch and torch.is_initialized() and torch.is_current_stream_capturing():
            return True
        stream = cupy.get_current_stream() if cupy else None
        return bool(stream and stream.ptr and stream.is_capturing())
    except Exception:  # Whatever a framework raises here, it will raise to the job too.
        return False


def _jax_has_started() -> bool:
    # JAX has no public way to ask this without starting.
    return bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


def _wait_for_jax() -> None:
    """JAX queues work on threads of its own, where the driver does not see it yet."""
    if _jax_has_started() and not _jax_is_inherited:
        for array in sys.modules["jax"].live_arrays():
            with contextlib.suppress(Exception):  # It was deleted meanwhile, or its computation failed.
                array.block_until_ready()


def _after_fork() -> None:
    global _jax_is_inherited
    _jax_is_inherited = _jax_has_started()  # Its threads are not, so a wait would never end.


os.register_at_fork(after_in_child=_after_fork)
