"""NumPy's medians, quantiles and percentiles."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import is_recording

if TYPE_CHECKING:
    from .._array import Array


@functools.lru_cache
def _result_type(name: str, dtype: np.dtype[Any], q_type: Any, method: str | None, is_weighted: bool) -> Any:
    """NumPy tells it, and refuses what it does not take. `q_type` is the class of a number, or an array's dtype."""
    if method is None:
        return np.median(np.zeros(1, dtype)).dtype
    q = q_type(0) if isinstance(q_type, type) else np.zeros(1, q_type)
    weights = {"weights": np.ones(1)} if is_weighted else {}
    return getattr(np, name)(np.zeros(1, dtype), q, method=method, **weights).dtype


def _weights_for(a: Array, axes: tuple[int, ...] | None, given: Any) -> Array:
    """They have the array's shape, or that of its reduced axes."""
    weights = a.context._own(given)
    if weights.shape != a.shape:
        if axes is None:
            raise TypeError("weights whose shape is not the array's need an axis")
        if weights.shape != tuple(a.shape[axis] for axis in axes):
            raise ValueError(f"weights of shape {weights.shape} do not suit the axes {axes} of the shape {a.shape}")
        shape = [length if axis in axes else 1 for axis, length in enumerate(a.shape)]
        weights = weights.transpose(np.argsort(axes)).reshape(shape)
    if not is_recording() and not np.all((weights > 0).any(axes)):
        raise ValueError("the weights of a quantile are all zero")
    return weights


def _exactly(a: Array, dtype: np.dtype[Any], find: Callable[[Array], Array]) -> Array:
    """The crate gives floats in the array's type, and integers as float64."""
    if dtype.kind in "iu" and dtype.itemsize == 8:
        # These methods pick an element, and a float holds its rank.
        ascending = a.filled(int(np.iinfo(dtype).max)).sort(None)
        return ascending.take(find(ascending.searchsorted(a)).astype("int64"), mode="clip")  # type: ignore[no-any-return]
    return find(a.astype(dtype) if dtype.kind == a.dtype.kind == "f" and dtype.itemsize > a.itemsize else a)


def _ranked(
    skip_nan: bool, a: Array, axis: Any, out: Any, keepdims: bool, dtype: np.dtype[Any], find: Callable[[Array], Array]
) -> Any:
    if not a.size:
        raise NotImplementedError
    found = _exactly(a, dtype, find)
    along: dict[str, Any] = {"axis": axis, "keepdims": keepdims, "to_array": True}
    if "float" in a._values.dtype:
        found = found.filled(math.nan) if found.is_masked else found
        if not skip_nan:
            found = a.context.select(a._unary("isnan").filled(False).any(**along), math.nan, found)
    found = found.astype(dtype, copy=False)
    if a.is_masked:
        found = found.with_mask(a.has_value().any(**along))
    return found._or_number() if out is None else found._write_to(out)


def _median(
    skip_nan: bool, a: Array, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: Any = False
) -> Any:
    keepdims, dtype = keepdims is not np._NoValue and bool(keepdims), _result_type("median", a.dtype, None, None, False)
    axes = a._axes(axis)
    return _ranked(skip_nan, a, axes, out, keepdims, dtype, lambda x: x.median(axes, keepdims=keepdims, to_array=True))


def _quantile(
    name: str,
    skip_nan: bool,
    a: Array,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: Any = False,
    *,
    weights: Any = None,
) -> Any:
    keepdims, axes, asked = keepdims is not np._NoValue and bool(keepdims), a._axes(axis), np.asarray(q)
    q_type: Any = type(q) if type(q) in (int, float) else asked.dtype
    dtype = _result_type(name, a.dtype, q_type, method, weights is not None)
    asked = asked / 100 if name == "percentile" else asked
    weights = None if weights is None else _weights_for(a, axes, weights)

    def find(x: Array) -> Array:
        return x.quantiles(asked, axes, method=method, weights=weights, keepdims=keepdims, to_array=True)

    return _ranked(skip_nan, a, axes, out, keepdims, dtype, find)


OF_ARRAY: dict[str, Callable[..., Any]] = {}
for _prefix in ("", "nan"):
    OF_ARRAY[_prefix + "median"] = functools.partial(_median, bool(_prefix))
    for _name in ("quantile", "percentile"):
        OF_ARRAY[_prefix + _name] = functools.partial(_quantile, _name, bool(_prefix))
