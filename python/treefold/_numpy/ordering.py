"""NumPy's scans, sorts, searches and distinct values."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import ArrayBase
from .._reductions import computing_type

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context


def _scan(op: str, skip_nan: bool, a: Array, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    if skip_nan and dtype is not None and "float" in a._values.dtype:
        # An integer type would lose the NaNs.
        a = a.context.select(a._unary("isnan"), int(op == "product"), a)
    return a.scan(op, axis, skip_nan=skip_nan, dtype=dtype, out=out)


def _cumulative(
    op: str, x: Array, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    if axis is None and x.ndim > 1:
        raise ValueError(f"an array of {x.ndim} axes needs an axis")
    result = x.scan(op, axis, dtype=computing_type(op, x, dtype, out))
    if include_initial:
        axis = result._axis(axis or 0)
        shape = (*result.shape[:axis], 1, *result.shape[axis + 1 :])
        result = x.context.concat([x.context.full(shape, int(op == "product"), result._values.dtype), result], axis)
    return result._result(out)


def _partition(name: str, a: Array, kth: Any, axis: Any = -1, kind: str = "introselect", order: Any = None) -> Any:
    """A sorted line is partitioned at every place."""
    places, length = np.asarray(kth), a._extent(axis)
    if kind != "introselect" or order is not None or places.dtype.kind not in "iu":
        raise NotImplementedError
    if a.size and not ((-length <= places) & (places < length)).all():
        raise ValueError(f"kth is {kth}, which is outside an axis of length {length}")
    return getattr(a, name)(axis)


def _searchsorted(context: Context, a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    return context._own(a).searchsorted(v, side, sorter)


def _digitize(context: Context, x: Any, bins: Any, right: bool = False) -> Any:
    edges = bins if isinstance(bins, ArrayBase) else np.asarray(bins)
    if edges.ndim != 1:
        raise ValueError(f"bins has one axis, not the shape {edges.shape}")
    side: Any = "left" if right else "right"
    if not np.any(edges[1:] < edges[:-1]):  # type: ignore[index]
        return context._own(bins).searchsorted(x, side)
    if np.any(edges[1:] > edges[:-1]):  # type: ignore[index]
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(edges) - context._own(bins)[::-1].searchsorted(x, side)


def _unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    if axis is not None and (ar._axis(axis) or ar.ndim > 1):
        raise NotImplementedError
    context = ar.context
    # It is read again, and a GPU may round an expression differently in two kernels.
    ar = ar.eval() if return_index or return_inverse else ar
    values, counts = ar.unique()
    inverse = values.searchsorted(ar) if return_inverse else None
    if not equal_nan and "float" in ar._values.dtype and values.size and math.isnan(values[-1]):
        nans = int(counts[-1])
        values = context.concat([values[:-1], values[-1].broadcast_to(nans)])
        counts = context.concat([counts[:-1], context.full(nans, 1, "int64")])
        if inverse is not None:
            is_nan = ar._unary("isnan").filled(False)
            inverse = inverse + is_nan * is_nan.cumsum(exclusive=True).reshape(ar.shape)
    index = ar.argsort(None).take(counts.cumsum(exclusive=True), mode="clip") if return_index else None
    results = [each for each in (values, index, inverse, counts if return_counts else None) if each is not None]
    return tuple(results) if len(results) > 1 else values


def _named_unique(name: str, x: Array) -> Any:
    """`unique_all` and its kin, whose results NumPy names."""
    named = type(getattr(np, name)(np.zeros(0)))
    wanted = (field in named._fields for field in ("indices", "inverse_indices", "counts"))
    return named(*_unique(x, *wanted, equal_nan=False))


OF_ARRAY: dict[str, Callable[..., Any]] = {
    "cumsum": functools.partial(_scan, "sum", False),
    "cumprod": functools.partial(_scan, "product", False),
    "nancumsum": functools.partial(_scan, "sum", True),
    "nancumprod": functools.partial(_scan, "product", True),
    "cumulative_sum": functools.partial(_cumulative, "sum"),
    "cumulative_prod": functools.partial(_cumulative, "product"),
    "sort": lambda a, *args, **options: a.sort(*args, **options),
    "argsort": lambda a, *args, **options: a.argsort(*args, **options),
    "partition": functools.partial(_partition, "sort"),
    "argpartition": functools.partial(_partition, "argsort"),
    "unique": _unique,
    "unique_values": lambda x: _unique(x, equal_nan=False),
    **{name: functools.partial(_named_unique, name) for name in ("unique_all", "unique_counts", "unique_inverse")},
}
OF_CONTEXT: dict[str, Callable[..., Any]] = {"searchsorted": _searchsorted, "digitize": _digitize}
