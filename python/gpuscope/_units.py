"""Numbers for people to read, in the units that the program's reports use."""

from __future__ import annotations

import math
import re
from collections.abc import Callable


def _number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.0f}" if abs(value) >= 1e4 else f"{value:.4g}"


def _scaled(value: float, factor: int, *units: str) -> str:
    """Three significant digits, in the first unit that needs no fourth."""
    for unit in units[:-1]:
        if value < 999.5:
            return f"{value:.3g} {unit}"
        value /= factor
    return f"{value:.3g} {units[-1]}"


def _bytes(value: float) -> str:
    return _scaled(value, 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB")


def _duration(seconds: float) -> str:
    if 0 < seconds < 1:
        return _scaled(seconds * 1e6, 1000, "µs", "ms", "s")
    if seconds < 120:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


_BY_ENDING: dict[str, Callable[[float], str]] = {
    "bytes": _bytes,
    "bytes_per_second": lambda value: _bytes(value) + "/s",
    "seconds": _duration,
    "joules": lambda value: _scaled(value, 1000, "J", "kJ", "MJ", "GJ", "TJ"),
    "watts": "{:.0f} W".format,
    "celsius": "{:.0f}°C".format,
    "mhz": "{:.0f} MHz".format,
    "percent": "{:.1f}%".format,
}
_ENDING = re.compile(rf"(?:^|_)({'|'.join(_BY_ENDING)})(?:_before|_after)?$")


def with_unit(value: float, name: str) -> str:
    """The name of a column or metric ends in its unit, as in "peak_memory_bytes"."""
    ending = _ENDING.search(name)
    if ending is None or not math.isfinite(value):
        return _number(value)
    return ("-" if value < 0 else "") + _BY_ENDING[ending[1]](abs(value))
