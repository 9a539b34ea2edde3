"""NumPy's products, norms and covariances."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .shapes import own_axes

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context


def _dot(context: Context, a: Any, b: Any, out: Any = None) -> Any:
    return context._own(a).dot(b, out)


def _inner(context: Context, a: Any, b: Any) -> Any:
    right = context._own(b)
    return context._own(a).dot(right.mT if right.ndim > 1 and context._own(a).ndim else right)


def _outer(context: Context, a: Any, b: Any, out: Any = None) -> Any:
    return (context._own(a).ravel()[:, None] * context._own(b).ravel())._result(out)


def _vector_norm(x: Array, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    if not ord >= 1:
        raise NotImplementedError
    return x.norm(ord, axis, keepdims=keepdims)


def _norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else own_axes(x, axis)
    if (ord is None and (axis is None or len(axes) <= 2)) or (ord == "fro" and len(axes) == 2):
        return x.norm(2, axis, keepdims=keepdims)
    if len(axes) == 1:
        return _vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if len(axes) != 2 or ord not in (1, math.inf):
        raise NotImplementedError
    if x.ndim == 2 and not keepdims:
        return x.transpose(axes).matrix_norm(ord)
    summed, compared = axes if ord == 1 else axes[::-1]
    norms = x.norm(1, summed, keepdims=True).max(compared, keepdims=True)
    return norms if keepdims else norms.squeeze(axes)


def _trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    return a.diagonal(offset, axis1, axis2).sum(None if a.ndim == 2 else -1, dtype=dtype, out=out)


def _cov(
    context: Context,
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Array:
    parts = [context._own(each) for each in (m, y) if each is not None]
    ddof, dtype = int(not bias) if ddof is None else ddof, np.dtype(dtype)
    is_usual = dtype.kind == "f" and ddof >= 0 and not ddof % 1 and all(part.ndim <= 2 and part.size for part in parts)
    if fweights is not None or aweights is not None or not is_usual:
        raise NotImplementedError
    # NumPy takes a single row of `y` for a variable, whatever `rowvar` says.
    rows = [
        part.reshape(1, -1) if part.ndim < 2 else part if rowvar or (place and len(part) == 1) else part.T
        for place, part in enumerate(parts)
    ]
    variables = (context.concat(rows) if len(rows) > 1 else rows[0]).astype(dtype)
    if ddof >= variables.shape[1]:
        raise NotImplementedError
    # The crate skips NaNs.
    has_nan = variables._unary("isnan").filled(False).any(1)
    found = context.select(has_nan[:, None] | has_nan, math.nan, variables.covariance(1, ddof=int(ddof)))
    return found.astype(dtype).squeeze()


def _corrcoef(context: Context, x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    covariances = _cov(context, x, y, rowvar, dtype=dtype)
    if not covariances.ndim:
        return (covariances / covariances)._or_number()
    deviations = covariances.diagonal()._unary("sqrt")
    return (covariances / deviations[:, None] / deviations).clip(-1, 1)


OF_ARRAY: dict[str, Callable[..., Any]] = {"linalg.norm": _norm, "linalg.vector_norm": _vector_norm, "trace": _trace}
OF_CONTEXT: dict[str, Callable[..., Any]] = {
    "dot": _dot,
    "vdot": lambda context, a, b: context._own(a).ravel().dot(context._own(b).ravel()),
    "inner": _inner,
    "outer": _outer,
    "cov": _cov,
    "corrcoef": _corrcoef,
}
