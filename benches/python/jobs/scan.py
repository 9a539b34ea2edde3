"""The peers' side of the `scan` benchmarks."""

import math
from collections.abc import Callable

from peers import Job, Peer


def _cumsum(shape: tuple[int, ...], axis: int, dtype: str = "float32") -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        x = peer.cast(peer.uniform(math.prod(shape), 1) * 1000, dtype).reshape(shape)
        return lambda: x.cumsum(axis)

    return prepare


def jobs(length: int) -> dict[str, Job]:
    side = 1 << (length.bit_length() - 1) // 2
    whole = {f"cumsum, {dtype}": _cumsum((length,), 0, dtype) for dtype in ("float32", "float64", "int64")}
    return whole | {f"cumsum, square, axis {axis}": _cumsum((side, length // side), axis) for axis in (0, 1)}
