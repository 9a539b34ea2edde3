"""Contexts, the calls that make arrays, and the BLAS calls that write to them."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._array import Array
from ._base import ContextMismatch, Operand
from ._host import Nodata, Number, as_bytes, dtype_name, plain, split_mask, to_numpy
from ._operand import MatMulOperand, TransposeMode, placed, steps
from ._recording import Recording, T
from ._reports import DeviceInfo, SelfTestCheck, SelfTestReport, TunedKernel, TuneReport
from ._sparse import SparseMatrix, from_scipy
from ._stream import SegmentedStream

Shape: TypeAlias = int | Sequence[int]
Path: TypeAlias = str | os.PathLike[str]


def _shape(shape: Shape) -> list[int]:
    lengths = [operator.index(length) for length in np.atleast_1d(shape)] if np.size(shape) else []
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {shape} has a negative length")
    return lengths


def _sparse_options(alpha: Number, beta: Number, mode: str, dtype: npt.DTypeLike | None) -> _native.SparseOptions:
    return plain(alpha), plain(beta), mode, None if dtype is None else dtype_name(dtype)


class Context:
    """A device with its buffers and compiled pipelines. Threads may share one.

    "auto" takes a hardware GPU if there is one, and leaves on the CPU what is faster there; the environment variable
    `TREEFOLD_DEVICE` steers it. "gpu" takes any adapter, and never falls back.

    `adapter` is a position in `adapters()`, or part of a name. Without it, contexts with a `worker` number, such as
    the ranks of MPI, take the machine's GPUs in turn.
    """

    def __init__(
        self,
        device: Literal["auto", "gpu", "cpu"] = "auto",
        *,
        adapter: int | str | None = None,
        worker: int | None = None,
        threads: int | None = None,
        pipeline_cache: Path | None = None,
    ) -> None:
        if not isinstance(adapter, int | np.integer | str | None):
            raise TypeError(f"adapter is a position in adapters() or part of a name, not {type(adapter).__name__}")
        for name, number in (("adapter", adapter), ("worker", worker)):
            if isinstance(number, int | np.integer) and number < 0:
                raise ValueError(f"{name} is 0 or more, not {number}")
        self._native = _native.Context(device, adapter, worker, threads, pipeline_cache)

    def __repr__(self) -> str:
        return f"treefold.Context({self.device!r})"

    def __reduce__(self) -> Any:
        raise TypeError("a Context cannot be pickled; each process makes its own")

    @staticmethod
    def adapters() -> list[DeviceInfo]:
        """The GPU adapters of this machine."""
        return [DeviceInfo(*adapter) for adapter in _native.adapters()]

    @staticmethod
    def distinct_adapters() -> dict[int, DeviceInfo]:
        """One adapter for each GPU, by its position in `adapters()`. Software counts only without hardware."""
        return {index: DeviceInfo(*adapter) for index, adapter in _native.distinct_adapters()}

    @property
    def device(self) -> str:
        """The device that was asked for, after `TREEFOLD_DEVICE`."""
        return self._native.device()

    @property
    def device_info(self) -> DeviceInfo:
        """This context's GPU, or the CPU if it has none."""
        return DeviceInfo(*self._native.device_info())

    def counters(self) -> dict[str, int]:
        """How many calls ran on each side, the pipeline cache's hits and misses, and the bytes moved."""
        return self._native.counters()

    def flush(self) -> None:
        """Submits the work issued so far, without waiting for it. Reading a result does this by itself."""
        self._native.flush()

    def trim(self) -> None:
        """Releases the GPU buffers that the context keeps for reuse."""
        self._native.trim()

    def synchronize(self) -> None:
        """Waits until the GPU has done all the work issued so far."""
        self._native.synchronize()

    def record(self, function: Callable[[], T]) -> Recording[T]:
        """Calls `function` once and takes down its calls on this context, whose device is "gpu". Nothing runs yet.

        Writes between runs, such as `x += y` and `x[...] = y`, change the inputs; Python's numbers are constants.
        A call that would wait for the GPU raises `ValueError`. Calls on other threads are not taken down.
        """
        return Recording(self._native, function)

    def selftest(self) -> SelfTestReport:
        """Checks known answers for every kernel family on this device."""
        digest, checks = self._native.selftest()
        return SelfTestReport(digest, tuple(SelfTestCheck(*check) for check in checks))

    def tune(
        self, budget: float = 60, *, save: bool = True, on_progress: Callable[[str, float], object] | None = None
    ) -> TuneReport:
        """Finds the fastest kernels for this GPU within `budget` seconds, and stores them for later contexts."""
        kernels, path = self._native.tune(budget, save, on_progress)
        return TuneReport(tuple(TunedKernel(*kernel) for kernel in kernels), path)

    def array(self, data: Operand, dtype: npt.DTypeLike | None = None, *, copy: bool = True) -> Array:
        """An array of any NumPy array, masked ones included, or of whatever `numpy.asarray` takes.

        Without `copy`, data that stays on the host is read in place, and must not change while the array is in use.
        """
        if isinstance(data, Array):
            return self._own(data).astype(data._values.dtype if dtype is None else dtype)
        is_numpys = dtype is not None and dtype_name(dtype) != "bfloat16"
        values, valid = split_mask(to_numpy(data, dtype if is_numpys else None))

        def send(host: npt.NDArray[Any]) -> _native.Array:
            return self._native.array(dtype_name(host.dtype), list(host.shape), as_bytes(host), copy)

        array = Array(self, send(values) if valid is None else send(values).with_mask(send(valid)))
        return array if dtype is None or is_numpys else array.astype(dtype)

    def _own(self, value: Operand) -> Array:
        """An array of this context as it is, and anything else as a new one."""
        if not isinstance(value, Array):
            return self.array(value)
        if value.context is not self:
            raise ContextMismatch("the array belongs to another context; `to_context` copies it to this one")
        return value

    def _input(self, value: Operand) -> _native.Array:
        return self._own(value)._values

    def full(self, shape: Shape, value: Number, dtype: npt.DTypeLike = "float32") -> Array:
        """An array whose every element is `value`."""
        return Array(self, self._native.full(dtype_name(dtype), _shape(shape), plain(value)))

    def zeros(self, shape: Shape, dtype: npt.DTypeLike = "float32") -> Array:
        """An array of zeros."""
        return self.full(shape, 0, dtype)

    def identity(self, order: int, dtype: npt.DTypeLike = "float32") -> Array:
        """The square matrix with ones on its diagonal."""
        return Array(self, self._native.identity(dtype_name(dtype), order))

    def range(self, start: Number, stop: Number, step: Number = 1, dtype: npt.DTypeLike = "float32") -> Array:
        """As `numpy.arange`."""
        return Array(self, self._native.range(dtype_name(dtype), *plain((start, stop, step))))

    def linspace(self, first: float, last: float, count: int, dtype: npt.DTypeLike = "float32") -> Array:
        """`count` evenly spaced values, both ends included."""
        return Array(self, self._native.linspace(dtype_name(dtype), first, last, count))

    def uniform(self, shape: Shape, seed: int = 0, dtype: npt.DTypeLike = "float32") -> Array:
        """Random values in [0, 1), with the same bits on every device."""
        return Array(self, self._native.random(False, dtype_name(dtype), _shape(shape), seed))

    def normal(self, shape: Shape, seed: int = 0, dtype: npt.DTypeLike = "float32") -> Array:
        """Random values with a mean of 0 and a variance of 1."""
        return Array(self, self._native.random(True, dtype_name(dtype), _shape(shape), seed))

    def concat(self, arrays: Sequence[Operand], axis: int = 0) -> Array:
        """The arrays one after another along an axis."""
        return Array(self, self._native.join([self._input(array) for array in arrays], axis, False))

    def stack(self, arrays: Sequence[Operand], axis: int = 0) -> Array:
        """The arrays, which have one shape, along a new axis."""
        return Array(self, self._native.join([self._input(array) for array in arrays], axis, True))

    def select(self, condition: Operand, chosen: Operand, otherwise: Operand) -> Array:
        """As `numpy.where`."""
        test = self.array(condition, "bool")
        lead = next((each for each in (chosen, otherwise) if isinstance(each, Array)), test)
        return Array(self, test._values.select(lead._argument(chosen), lead._argument(otherwise)))

    def segmented_stream(
        self, dtype: npt.DTypeLike, segments: _native.Segments, *, nodata: Nodata = None
    ) -> SegmentedStream:
        """`Array.segmented_stats` of data that comes in pieces. The segments index their concatenation."""
        return SegmentedStream(self, _native.SegmentedStream(self._native, dtype_name(dtype), segments, plain(nodata)))

    def sparse(self, matrix: Any) -> SparseMatrix:
        """A sparse matrix of one of SciPy's, in any format, or of the non-zeros of a dense one."""
        if isinstance(matrix, SparseMatrix):
            if matrix.context is not self:
                raise ValueError("the matrix belongs to another context")
            return matrix
        if hasattr(matrix, "tocsr"):
            return SparseMatrix(self, from_scipy(self._native, matrix))
        return SparseMatrix(self, _native.Sparse.from_dense(self._input(matrix)))

    def read_matrix_market(self, path: Path, dtype: npt.DTypeLike = "float32") -> SparseMatrix:
        """Reads a Matrix Market file."""
        return SparseMatrix(self, self._native.read_matrix_market(path, dtype_name(dtype)))

    def _factor(self, operand: Operand | MatMulOperand) -> _native.Placed:
        return self._input(placed(operand).array), placed(operand)

    def _output(self, out: Array | MatMulOperand, call: str) -> _native.Placed:
        array = placed(out).array
        if not isinstance(array, Array):
            raise TypeError(f"{call} writes to a treefold.Array, not to {type(array).__name__}")
        return array._values, placed(out)

    def gemm(
        self,
        a: Operand | MatMulOperand,
        b: Operand | MatMulOperand,
        out: Array | MatMulOperand,
        *,
        shape: tuple[int, int, int] | None = None,
        batch: int | None = None,
        alpha: Number = 1,
        beta: Number = 0,
        scale: Operand | None = None,
        bias: Operand | None = None,
        activation: str | None = None,
    ) -> None:
        """out = alpha · a @ b + beta · out, strided and batched as in BLAS. Views are read without a copy.

        `shape` is `(m, n, k)`. By default the factors' last two axes tell it, and their other axes the `batch`.
        `scale`, `bias` and `activation` follow, as in `Array.matmul`.
        """
        factors, (array, placement) = (self._factor(a), self._factor(b)), self._output(out, "gemm")
        array.gemm(factors, placement, (shape, batch), plain((alpha, beta)), steps(self, scale, bias, activation))

    def spmm(
        self,
        a: SparseMatrix,
        b: Operand | MatMulOperand,
        out: Array | MatMulOperand,
        *,
        alpha: Number = 1,
        beta: Number = 0,
        mode_a: TransposeMode = "none",
        mode_b: TransposeMode = "none",
        columns: int | None = None,
        compute_type: npt.DTypeLike | None = None,
    ) -> None:
        """out = alpha · op(a) @ op(b) + beta · out. `columns` are those of `out`, where the axes of `b` do not tell."""
        options = _sparse_options(alpha, beta, mode_a, compute_type)
        self.sparse(a)._native.spmm(self._factor(b), self._output(out, "spmm"), mode_b, columns, options)

    def spmv(
        self,
        a: SparseMatrix,
        x: Operand,
        y: Array,
        *,
        alpha: Number = 1,
        beta: Number = 0,
        mode_a: TransposeMode = "none",
        compute_type: npt.DTypeLike | None = None,
    ) -> None:
        """y = alpha · op(a) @ x + beta · y, for vectors."""
        options = _sparse_options(alpha, beta, mode_a, compute_type)
        self.sparse(a)._native.spmv(self._input(x), self._output(y, "spmv")[0], options)

    def axpy(self, alpha: Operand, x: Operand, y: Array) -> None:
        """y += alpha · x. As in the calls below, `alpha` may be an array with no axes, so that nothing is read back."""
        y._values.axpy(y._argument(plain(alpha)), self._input(x))

    def scal(self, alpha: Operand, x: Array) -> None:
        """x *= alpha"""
        x._values.scal(x._argument(plain(alpha)))

    def ger(self, alpha: Operand, x: Operand, y: Operand, a: Array) -> None:
        """a += alpha · outer(x, y)"""
        a._values.ger(a._argument(plain(alpha)), self._input(x), self._input(y))

    def copy(self, x: Operand, y: Array) -> None:
        """y = x, bit for bit."""
        y._values.copy_from(self._input(x))

    def swap(self, x: Array, y: Array) -> None:
        """Exchanges the elements of two arrays."""
        x._values.swap(y._values)

    def rot(self, x: Array, y: Array, c: Operand, s: Operand) -> None:
        """x, y = c·x + s·y, c·y - s·x"""
        x._values.rot(y._values, x._argument(plain(c)), x._argument(plain(s)))
