"""The peers' side of the `views` benchmarks."""

import math
from collections.abc import Callable
from typing import Any

from peers import Job, Peer


def jobs(length: int) -> dict[str, Job]:
    side, points = math.isqrt(length), length // 3

    def inputs(peer: Peer, *shapes: tuple[int, ...]) -> list[Any]:
        return [peer.uniform(math.prod(shape), 1).reshape(shape) for shape in shapes]

    def add(shape: tuple[int, ...], other: tuple[int, ...]) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            a, b, out = inputs(peer, shape, other, shape)
            return lambda: peer.xp.add(a, b, out=out)

        return prepare

    def transpose(rows: int, columns: int) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            a, out = inputs(peer, (rows, columns), (columns, rows))
            return lambda: out.__setitem__(..., a.T)

        return prepare

    return {
        "matrix + row": add((side, side), (side,)),
        "matrix + row, odd sides": add((side - 1, side - 1), (side - 1,)),
        "matrix + column": add((side, side), (side, 1)),
        "points + row of 3": add((points, 3), (3,)),
        "transpose": transpose(side, side),
        "transpose, odd sides": transpose(side - 1, side - 1),
        "three planes to pixels": transpose(3, points),
        "pixels to three planes": transpose(points, 3),
    }
