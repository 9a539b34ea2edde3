"""The peers' side of the `map` benchmarks."""

from collections.abc import Callable
from typing import Any

from peers import CuPy, Job, Peer


def _ndvi_sum(length: int) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        # Every peer has int16, and the values fit it.
        nir, red = (peer.cast(peer.uniform(length, seed) * 5000 + 5001, "int16") for seed in (1, 2))
        if isinstance(peer, CuPy):
            ndvi = peer.fused("int16 nir, int16 red", "(float)(nir - red) / (float)(nir + red)")
            return lambda: float(ndvi(nir, red).sum())
        if peer.name == "PyTorch":
            # Its division widens them to float32 as it reads.
            return lambda: float(((nir - red) / (nir + red)).sum())

        def call() -> float:
            wide_nir, wide_red = (peer.cast(band, "float32") for band in (nir, red))
            return float(((wide_nir - wide_red) / (wide_nir + wide_red)).sum())

        return call

    return prepare


def _multiply_add(length: int, *, to_new: bool) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        a, b, c, out = (peer.uniform(length, seed) for seed in range(1, 5))
        if isinstance(peer, CuPy):
            kernel = peer.fused("float32 a, float32 b, float32 c", "a * b + c")
            return lambda: kernel(a, b, c) if to_new else kernel(a, b, c, out)
        if peer.name == "PyTorch":
            return lambda: peer.xp.addcmul(c, a, b, out=None if to_new else out)
        return lambda: a * b + c if to_new else peer.xp.add(peer.xp.multiply(a, b, out=out), c, out=out)

    return prepare


def jobs(length: int) -> dict[str, Job]:
    def over(call: Callable[[Any, Any, Any, Any], object]) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            a, b, out = (peer.uniform(length, seed) for seed in range(1, 4))
            return lambda: call(peer.xp, a, b, out)

        return prepare

    return {
        "a*b+c": _multiply_add(length, to_new=False),
        "a*b+c, to a new array": _multiply_add(length, to_new=True),
        "a/b": over(lambda xp, a, b, out: xp.divide(a, b, out=out)),
        "sqrt": over(lambda xp, a, b, out: xp.sqrt(xp.abs(a, out=out), out=out)),
        "exp": over(lambda xp, a, b, out: xp.exp(a, out=out)),
        "ln": over(lambda xp, a, b, out: xp.log(xp.abs(a, out=out), out=out)),
        "sin": over(lambda xp, a, b, out: xp.sin(a, out=out)),
        "tanh": over(lambda xp, a, b, out: xp.tanh(a, out=out)),
        "NDVI of u16 into sum": _ndvi_sum(length),
    }
