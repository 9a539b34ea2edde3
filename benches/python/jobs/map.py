"""The peers' side of the `map` benchmarks."""

from collections.abc import Callable
from typing import Any

from peers import Job, Peer


def _ndvi_sum(length: int) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        # Every peer has int16, and the values fit it.
        nir, red = (peer.cast((peer.uniform(length, seed) + 1) * 5000, "int16") for seed in (1, 2))

        def call() -> float:
            wide_nir, wide_red = (peer.cast(band, "float32") for band in (nir, red))
            return float(((wide_nir - wide_red) / (wide_nir + wide_red)).sum())

        return call

    return prepare


def jobs(length: int) -> dict[str, Job]:
    def over(call: Callable[[Any, Any, Any, Any, Any], object]) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            a, b, c, out = (peer.uniform(length, seed) for seed in range(1, 5))
            return lambda: call(peer.xp, a, b, c, out)

        return prepare

    return {
        "a*b+c": over(lambda xp, a, b, c, out: xp.add(xp.multiply(a, b, out=out), c, out=out)),
        "a*b+c, to a new array": over(lambda xp, a, b, c, out: a * b + c),
        "a/b": over(lambda xp, a, b, c, out: xp.divide(a, b, out=out)),
        "sqrt": over(lambda xp, a, b, c, out: xp.sqrt(xp.abs(a, out=out), out=out)),
        "exp": over(lambda xp, a, b, c, out: xp.exp(a, out=out)),
        "ln": over(lambda xp, a, b, c, out: xp.log(xp.abs(a, out=out), out=out)),
        "sin": over(lambda xp, a, b, c, out: xp.sin(a, out=out)),
        "tanh": over(lambda xp, a, b, c, out: xp.tanh(a, out=out)),
        "NDVI of u16 into sum": _ndvi_sum(length),
    }
