"""The peers' side of the `vectors` benchmarks. CuPy's are cuBLAS's own routines."""

import importlib
import math
from collections.abc import Callable
from typing import Any

from peers import CuPy, Job, Peer


def _cublas(routine: str, *arguments: Any) -> Any:
    return getattr(importlib.import_module("cupy.cublas"), routine)(*arguments)


def _nrm2(peer: Peer, x: Any, _: Any) -> object:
    return float(_cublas("nrm2", x) if peer.name == "CuPy" else peer.xp.linalg.norm(x))


def _asum(peer: Peer, x: Any, _: Any) -> object:
    return float(_cublas("asum", x) if peer.name == "CuPy" else peer.xp.linalg.norm(x, 1))


def _dot(peer: Peer, x: Any, y: Any) -> object:
    return float(_cublas("dot", x, y) if peer.name == "CuPy" else x.dot(y))


def _axpy(peer: Peer, x: Any, y: Any) -> object:
    if peer.name == "CuPy":
        return _cublas("axpy", 1e-3, x, y)
    return y.add_(x, alpha=1e-3) if peer.name == "PyTorch" else peer.xp.add(y, 1e-3 * x, out=y)


def _pair(length: int, call: Callable[[Peer, Any, Any], object]) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        x, y = (peer.uniform(length, seed) for seed in (1, 2))
        return lambda: call(peer, x, y)

    return prepare


def _layer_norm(length: int, row: int) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        x = peer.uniform(length // row * row, 1).reshape(-1, row)
        vector = peer.uniform(row, 2)
        if peer.name == "PyTorch":
            return lambda: peer.xp.nn.functional.layer_norm(x, (row,), vector, vector)
        if isinstance(peer, CuPy):
            inputs = "float32 x, float32 mean, float32 variance, float32 weight, float32 bias"
            scale = peer.fused(inputs, "(x - mean) * rsqrtf(variance + 1e-5f) * weight + bias")
            return lambda: scale(x, x.mean(1, keepdims=True), x.var(1, keepdims=True), vector, vector)
        return lambda: (x - x.mean(1, keepdims=True)) / (x.var(1, keepdims=True) + 1e-5) ** 0.5 * vector + vector

    return prepare


def _softmax(shape: tuple[int, int], axis: int) -> Job:
    def prepare(peer: Peer) -> Callable[[], object]:
        x = peer.uniform(math.prod(shape), 1).reshape(shape)
        if peer.name == "PyTorch":
            return lambda: x.softmax(axis)
        special = importlib.import_module("cupyx.scipy.special" if peer.name == "CuPy" else "scipy.special")
        return lambda: special.softmax(x, axis)

    return prepare


def jobs(length: int) -> dict[str, Job]:
    calls = {"nrm2": _nrm2, "asum": _asum, "dot": _dot, "axpy": _axpy}
    rows = {name: _pair(length, call) for name, call in calls.items()}
    side = math.isqrt(length)
    rows |= {f"softmax, rows of {row}": _softmax((length // row, row), 1) for row in (side, 768, 10)}
    rows[f"softmax, columns of {side}"] = _softmax((side, side), 0)
    return rows | {f"layer_norm, rows of {row}": _layer_norm(length, row) for row in (768, 4096)}
