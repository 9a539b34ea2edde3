"""Contexts, the calls that make arrays, and the BLAS calls that write to them."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._array import Array, Operand
from ._host import Number, as_bytes, dtype_name, plain, split_mask
from ._sparse import SparseMatrix, from_scipy

Shape: TypeAlias = int | Sequence[int]
Path: TypeAlias = str | os.PathLike[str]


class DeviceInfo(NamedTuple):
    kind: str
    """`gpu` for any adapter, software ones included, or `cpu`."""
    name: str
    backend: str
    driver: str
    is_software: bool


class SelfTest(NamedTuple):
    digest: str
    """A hash of the exact results. One release gives the same on every device."""
    failures: list[str]


class TunedKernel(NamedTuple):
    kernel: str
    choice: str
    built_in_seconds: float | None
    best_seconds: float


def _shape(shape: Shape) -> list[int]:
    lengths = [operator.index(length) for length in np.atleast_1d(shape)] if np.size(shape) else []
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {shape} has a negative length")
    return lengths


class Context:
    """A device with its buffers and compiled pipelines. Threads may share one.

    "auto" takes a hardware GPU if there is one, and leaves on the CPU what is faster there; the environment variable
    `TREEFOLD_DEVICE` steers it. "gpu" takes any adapter, or one whose name contains `adapter`, and never falls back.
    """

    def __init__(
        self,
        device: Literal["auto", "gpu", "cpu"] = "auto",
        *,
        adapter: str | None = None,
        threads: int | None = None,
        pipeline_cache: Path | None = None,
    ) -> None:
        self._native = _native.Context(device, adapter, threads, pipeline_cache)

    def __repr__(self) -> str:
        return f"treefold.Context({self.device_info.name!r})"

    def __reduce__(self) -> Any:
        raise TypeError("a Context cannot be pickled; each process makes its own")

    @property
    def device_info(self) -> DeviceInfo:
        return DeviceInfo(*self._native.device_info())

    def counters(self) -> dict[str, int]:
        """How many calls ran on each side, the pipeline cache's hits and misses, and the bytes moved."""
        return self._native.counters()

    def synchronize(self) -> None:
        """Waits until the GPU has done all the work recorded so far."""
        self._native.synchronize()

    def selftest(self) -> SelfTest:
        """Checks known answers for every kernel family on this device."""
        return SelfTest(*self._native.selftest())

    def tune(
        self, budget: float = 60, *, save: bool = True, on_progress: Callable[[str, float], object] | None = None
    ) -> list[TunedKernel]:
        """Finds the fastest kernels for this GPU within `budget` seconds, and stores them for later contexts."""
        return [TunedKernel(*kernel) for kernel in self._native.tune(budget, save, on_progress)]

    def array(self, data: Operand, dtype: npt.DTypeLike | None = None, *, copy: bool = True) -> Array:
        """An array of any NumPy array, masked ones included, or of whatever `numpy.asarray` takes.

        Without `copy`, data that stays on the host is read in place, and must not change while the array is in use.
        """
        if isinstance(data, Array):
            if data.context is not self:
                raise ValueError("the array belongs to another context")
            return data.copy() if dtype is None else data.astype(dtype)
        values, valid = split_mask(data)
        if dtype is not None and dtype_name(dtype) != "bfloat16":
            values = values.astype(dtype, copy=False)

        def send(host: npt.NDArray[Any]) -> _native.Array:
            return self._native.array(host.dtype.name, list(host.shape), as_bytes(host), copy)

        array = Array(self, send(values), None if valid is None else send(valid))
        return array if dtype is None else array.astype(dtype)

    def full(self, shape: Shape, value: Number, dtype: npt.DTypeLike = "float32") -> Array:
        return Array(self, self._native.full(dtype_name(dtype), _shape(shape), plain(value)))

    def zeros(self, shape: Shape, dtype: npt.DTypeLike = "float32") -> Array:
        return self.full(shape, 0, dtype)

    def identity(self, order: int, dtype: npt.DTypeLike = "float32") -> Array:
        return Array(self, self._native.identity(dtype_name(dtype), order))

    def range(self, start: Number, stop: Number, step: Number = 1, dtype: npt.DTypeLike = "float32") -> Array:
        return Array(self, self._native.range(dtype_name(dtype), *plain((start, stop, step))))

    def linspace(self, first: float, last: float, count: int, dtype: npt.DTypeLike = "float32") -> Array:
        return Array(self, self._native.linspace(dtype_name(dtype), first, last, count))

    def uniform(self, shape: Shape, seed: int, dtype: npt.DTypeLike = "float32") -> Array:
        """Random values in [0, 1), with the same bits on every device."""
        return Array(self, self._native.random(False, dtype_name(dtype), _shape(shape), seed))

    def normal(self, shape: Shape, seed: int, dtype: npt.DTypeLike = "float32") -> Array:
        """Random values with a mean of 0 and a variance of 1."""
        return Array(self, self._native.random(True, dtype_name(dtype), _shape(shape), seed))

    def _input(self, value: Operand, call: str) -> _native.Array:
        return self.array(value)._unmasked(call)

    def concat(self, arrays: Sequence[Operand], axis: int = 0) -> Array:
        return Array(self, self._native.join([self._input(array, "concat") for array in arrays], axis, False))

    def stack(self, arrays: Sequence[Operand], axis: int = 0) -> Array:
        return Array(self, self._native.join([self._input(array, "stack") for array in arrays], axis, True))

    def select(self, condition: Operand, chosen: Operand, otherwise: Operand) -> Array:
        """As `numpy.where`."""
        test = self.array(condition, "bool")
        return Array(
            self, test._unmasked("select").select(test._argument(chosen, "select"), test._argument(otherwise, "select"))
        )

    def sparse(self, matrix: Any) -> SparseMatrix:
        """A sparse matrix of one of SciPy's, in any format, or of the non-zeros of a dense one."""
        if isinstance(matrix, SparseMatrix):
            return matrix
        if hasattr(matrix, "tocsr"):
            return SparseMatrix(self, from_scipy(self._native, matrix))
        return SparseMatrix(self, _native.Sparse.from_dense(self._input(matrix, "sparse")))

    def read_matrix_market(self, path: Path, dtype: npt.DTypeLike = "float32") -> SparseMatrix:
        return SparseMatrix(self, self._native.read_matrix_market(path, dtype_name(dtype)))

    def gemm(self, a: Operand, b: Operand, out: Array, *, alpha: Number = 1, beta: Number = 0) -> None:
        """out = alpha · a @ b + beta · out. Transposes and slices of `a` and `b` are read without a copy."""
        out._unmasked("gemm").gemm(self._input(a, "gemm"), self._input(b, "gemm"), plain(alpha), plain(beta))

    def spmm(self, a: SparseMatrix, b: Operand, out: Array, *, alpha: Number = 1, beta: Number = 0) -> None:
        """out = alpha · a @ b + beta · out, for a matrix or a vector `b`."""
        a._native.spmm(self._input(b, "spmm"), out._unmasked("spmm"), plain(alpha), plain(beta))

    def axpy(self, alpha: Operand, x: Operand, y: Array) -> None:
        """y += alpha · x. As in the calls below, `alpha` may be an array with no axes, so that nothing is read back."""
        y._unmasked("axpy").axpy(y._argument(plain(alpha), "axpy"), self._input(x, "axpy"))

    def scal(self, alpha: Operand, x: Array) -> None:
        """x *= alpha"""
        x._unmasked("scal").scal(x._argument(plain(alpha), "scal"))

    def ger(self, alpha: Operand, x: Operand, y: Operand, a: Array) -> None:
        """a += alpha · outer(x, y)"""
        a._unmasked("ger").ger(a._argument(plain(alpha), "ger"), self._input(x, "ger"), self._input(y, "ger"))

    def swap(self, x: Array, y: Array) -> None:
        x._unmasked("swap").swap(y._unmasked("swap"))

    def rot(self, x: Array, y: Array, c: Operand, s: Operand) -> None:
        """x, y = c·x + s·y, c·y - s·x"""
        x._unmasked("rot").rot(y._unmasked("rot"), x._argument(plain(c), "rot"), x._argument(plain(s), "rot"))


class _Default:
    lock = threading.Lock()
    context: Context | None = None

    @classmethod
    def forget(cls) -> None:
        cls.lock, cls.context = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Default.forget)


def default_context() -> Context:
    """This process's context for the one-line forms, rasters and Dask. It is opened, as "auto", at the first use."""
    with _Default.lock:
        if _Default.context is None:
            _Default.context = Context()
        return _Default.context


def set_default_context(context: Context | None) -> None:
    _Default.context = context
