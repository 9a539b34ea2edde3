"""The peers' side of the `gemm`, `gemv`, `gemm-shapes` and `gemm-types` benchmarks."""

import math
from collections.abc import Callable

from peers import Job, Peer

Shape = tuple[int, ...]


def _product(left: Shape, right: Shape, transposed: str = "", dtype: str = "float32") -> Job:
    """`transposed` names the factors, A and B, whose stored shapes are the transposes of those multiplied."""

    def prepare(peer: Peer) -> Callable[[], object]:
        if peer.device == "cpu" and dtype == "float16":
            raise NotImplementedError  # With no BLAS for halves it would take minutes.
        a = peer.cast(peer.uniform(math.prod(left), 1), dtype).reshape(left)
        b = peer.cast(peer.uniform(math.prod(right), 2), dtype).reshape(right)
        a = a.T if "A" in transposed else a
        b = b.T if "B" in transposed else b
        return lambda: a @ b

    return prepare


def _covariance(shape: Shape) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        x = peer.uniform(math.prod(shape), 1).reshape(shape)
        return lambda: peer.xp.cov(x.T)

    return prepare


def jobs(length: int) -> dict[str, Job]:
    wide = math.isqrt(length)
    side = wide // 4
    square, odd = (side, side), (side - 1, side - 1)
    planar, interleaved = (12, length // 16), (length // 16, 12)
    batches = {small: (length // 16 // small**2, small, small) for small in (3, 4, 16)}
    return {
        f"gemm float32 {side}": _product(square, square),
        f"gemm float32 {side - 1}": _product(odd, odd),
        f"gemm float32 {side}, A transposed": _product(square, square, "A"),
        f"gemm float32 {side}, B transposed": _product(square, square, "B"),
        f"gemm float32 {side}, both transposed": _product(square, square, "AB"),
        f"gemm float16 {side}": _product(square, square, dtype="float16"),
        f"gemm float64 {side}": _product(square, square, dtype="float64"),
        "gemv float32, matrix x vector": _product((wide, wide), (wide,)),
        "gemv float32, vector x matrix": _product((wide,), (wide, wide)),
        "gemm covariance of 12 planar bands": _product(planar, planar, "B"),
        "gemm covariance of 12 interleaved bands": _product(interleaved, interleaved, "A"),
        "covariance of 12 interleaved bands": _covariance(interleaved),
    } | {f"gemm batch of {small} x {small}": _product(shape, shape) for small, shape in batches.items()}
