"""Sparse matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._array import Array
from ._base import Operand
from ._host import as_bytes, dtype_name, numpy_dtype

if TYPE_CHECKING:
    from ._context import Context


def from_scipy(context: _native.Context, matrix: Any) -> _native.Sparse:
    if len(matrix.shape) != 2:
        raise ValueError(f"a sparse matrix has 2 axes, not the shape {matrix.shape}")
    if matrix.format not in ("csr", "csc", "coo", "bsr"):
        matrix = matrix.tocsr()
    parts = (matrix.row, matrix.col) if matrix.format == "coo" else (matrix.indptr, matrix.indices)
    arrays = [(part.dtype.name, as_bytes(part)) for part in (*parts, matrix.data)]
    return _native.Sparse(context, matrix.format, matrix.shape, getattr(matrix, "blocksize", (1, 1)), arrays)


class SparseMatrix:
    """A sparse matrix on a context's device, made by `Context.sparse`. Its products are the same on every run."""

    # NumPy then leaves `ndarray @ matrix` to __rmatmul__.
    __array_ufunc__ = None
    context: Context

    def __init__(self, context: Context, native: _native.Sparse) -> None:
        self.context = context
        self._native = native
        self._shape, self._nnz, self._dtype = native.describe()

    def __repr__(self) -> str:
        return f"treefold.SparseMatrix(shape={self.shape}, nnz={self.nnz}, dtype={self._dtype})"

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._dtype)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape[0], self._shape[1]

    @property
    def nnz(self) -> int:
        """The number of stored entries, after duplicates were added."""
        return self._nnz

    def transpose(self) -> SparseMatrix:
        return SparseMatrix(self.context, self._native.transpose())

    @property
    def T(self) -> SparseMatrix:
        return self.transpose()

    def astype(self, dtype: npt.DTypeLike) -> SparseMatrix:
        return SparseMatrix(self.context, self._native.cast(dtype_name(dtype)))

    def to_dense(self) -> Array:
        return Array(self.context, self._native.to_dense())

    def to_csr(self) -> tuple[Array, Array, Array]:
        """The offsets, columns and values of the compressed rows. Columns ascend within a row."""
        offsets, columns, values = (Array(self.context, part) for part in self._native.to_csr())
        return offsets, columns, values

    def __matmul__(self, other: Operand) -> Array:
        dense = self.context._input(other)
        return Array(self.context, self._native.matmul(dense if "float" in dense.dtype else dense.cast(self._dtype)))

    def __rmatmul__(self, other: Operand) -> Array:
        return (self.T @ self.context.array(other).T).T
