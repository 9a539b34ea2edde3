"""The peers' side of the `axes` benchmarks."""

from collections.abc import Callable
from typing import Any

from peers import Job, Peer

Reduction = Callable[[Peer, Any, int], object]


def _std(peer: Peer, x: Any, axis: int) -> object:
    return x.std(axis, correction=0) if peer.name == "PyTorch" else x.std(axis)


OTHERS: dict[str, Reduction] = {
    "max": lambda peer, x, axis: peer.xp.amax(x, axis),
    "argmax": lambda _, x, axis: x.argmax(axis),
    "mean": lambda _, x, axis: x.mean(axis),
    "std": _std,
    "norm": lambda peer, x, axis: peer.xp.linalg.norm(x, 2, axis),
}


def _job(shape: tuple[int, int], axis: int, reduce: Reduction) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        x = peer.uniform(shape[0] * shape[1], 1).reshape(shape)
        return lambda: reduce(peer, x, axis)

    return prepare


def jobs(length: int) -> dict[str, Job]:
    side = 1 << (length.bit_length() - 1) // 2
    shapes = {
        "square": (side, length // side),
        "odd square": (side - 1, length // side - 1),
        "3 x n": (3, length // 3),
        "n x 3": (length // 3, 3),
        "n x 64": (length // 64, 64),
    }
    rows: dict[str, Job] = {}
    for axis in (0, 1):
        for name, shape in shapes.items():
            rows[f"sum, {name}, axis {axis}"] = _job(shape, axis, lambda _, x, along: x.sum(along))
        for name, reduce in OTHERS.items():
            rows[f"{name}, square, axis {axis}"] = _job(shapes["square"], axis, reduce)
    return rows
