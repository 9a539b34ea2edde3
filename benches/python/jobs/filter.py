"""The peers' side of the `filter` benchmarks: scipy.ndimage, and CuPy's form of it."""

import importlib
import math
from collections.abc import Callable
from typing import Any

from peers import Job, Peer

MODULES = {"NumPy": "scipy.ndimage", "CuPy": "cupyx.scipy.ndimage"}


def _filter(side: int, function: str, argument: Callable[[Peer], Any], dtype: str = "float32") -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        if peer.name not in MODULES:
            raise NotImplementedError
        run, given = getattr(importlib.import_module(MODULES[peer.name]), function), argument(peer)
        values = peer.uniform(side * side, 1).reshape(side, side)
        image = values if dtype == "float32" else peer.cast(abs(values) * 255, dtype)
        return lambda: run(image, given)

    return prepare


def jobs(length: int) -> dict[str, Job]:
    side = math.isqrt(length)

    def sized(function: str, size: int, dtype: str = "float32") -> Job:
        return _filter(side, function, lambda _: size, dtype)

    return {
        **{f"mean, {size} x {size}": sized("uniform_filter", size) for size in (3, 5, 21, 101)},
        **{f"max, {size} x {size}": sized("maximum_filter", size) for size in (5, 101)},
        "median, 3 x 3": sized("median_filter", 3),
        "median, 7 x 7": sized("median_filter", 7),
        "sobel": sized("sobel", -1),
        "gaussian, sigma 2": sized("gaussian_filter", 2),
        "correlate, 7 x 7": _filter(side, "correlate", lambda peer: peer.uniform(49, 2).reshape(7, 7)),
    }
