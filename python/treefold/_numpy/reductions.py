"""NumPy's reductions and averages."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import is_empty
from .._numbers import typed
from .._reductions import computing_type

if TYPE_CHECKING:
    from .._array import Array


def _or_masked(a: Array, result: Any) -> Any:
    """Where all of `a` is masked, its methods give NaN and NumPy's functions `masked`."""
    is_nan = isinstance(result, float) and math.isnan(result)
    return np.ma.masked if is_nan and a.is_masked and not a.has_value().any() else result


def reduce(name: str, skip_nan: bool, a: Array, axis: Any = None, *, where: Any = True, **options: Any) -> Any:
    """The method `name` with NumPy's keywords, and with NumPy's answer where only NaNs are left."""
    options = {key: value for key, value in options.items() if value is not np._NoValue}
    if "correction" in options:
        options["ddof"] = options.pop("correction")
    if options.get("ddof", 0) % 1 or options.get("ddof", 0) < 0 or (where is not True and name in ("min", "max")):
        raise NotImplementedError
    if (out := options.pop("out", None)) is not None:
        options |= {"dtype": computing_type(name, a, options.get("dtype"), out), "to_array": True}
    mask = None if where is True or where is np._NoValue else where
    try:
        result = getattr(a, name)(axis, skip_nan=skip_nan, mask=mask, **options)
    except ValueError as error:
        if not is_empty(error) or not a.size or name not in ("min", "max"):
            raise
        return typed(math.nan, a._values.dtype)
    if not hasattr(result, "is_masked"):
        return _or_masked(a, result)
    if skip_nan and name in ("argmin", "argmax") and (result < 0).any():
        raise ValueError(f"nan{name} met a slice that is all NaN")
    return (result.filled(math.nan) if result.is_masked and not a.is_masked else result)._result(out)


def _reduction(name: str, skip_nan: bool, positional: str) -> Callable[..., Any]:
    names = positional.split()

    def handler(a: Array, axis: Any = None, *args: Any, **options: Any) -> Any:
        if not (args or options or skip_nan or a.is_masked):
            return getattr(a, name)(axis)
        if len(args) > len(names):
            raise NotImplementedError
        return reduce(name, skip_nan, a, axis, **dict(zip(names, args, strict=False)), **options)

    return handler


def _ptp(a: Array, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    if a._values.dtype == "bool":
        raise NotImplementedError
    low, high = a.min_max(tuple(range(a.ndim)) if axis is None and out is not None else axis, keepdims=keepdims)
    return _or_masked(a, high - low) if out is None else (high - low)._write_to(out)


def _average(a: Array, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return _or_masked(a, a.mean(axis, keepdims=keepdims))
    weights = a.context._own(weights)
    if weights.shape != a.shape:
        if weights.ndim != 1 or not isinstance(axis, int) or weights.shape != a.shape[axis:][:1]:
            raise NotImplementedError
        weights = weights.reshape(-1, *[1] * (a.ndim - 1 - axis % a.ndim)).broadcast_to(a.shape)
    dtype = np.result_type(a.dtype, weights.dtype, *["float64"] * (a.dtype.kind in "biu"))
    terms = a.astype(dtype) * weights
    weight = weights.astype(dtype).sum(axis, keepdims=keepdims, mask=terms.has_value() if terms.is_masked else None)
    if terms.is_masked:
        if axis is None and not keepdims:
            return terms.sum() / weight if weight else np.ma.masked
        weight = weight.with_nodata(0)
    elif not np.all(weight):
        raise ZeroDivisionError("the weights add up to zero")
    return terms.sum(axis, keepdims=keepdims) / weight


METHODS = {
    "sum": ("sum", "dtype out keepdims"),
    "prod": ("product", "dtype out keepdims"),
    "min": ("min", "out keepdims"),
    "max": ("max", "out keepdims"),
    "argmin": ("argmin", "out"),
    "argmax": ("argmax", "out"),
    "mean": ("mean", "dtype out keepdims"),
    "var": ("variance", "dtype out ddof keepdims"),
    "std": ("std", "dtype out ddof keepdims"),
}
"""For those that have a form for NaNs: the method, and the parameters that follow `axis`."""

OF_ARRAY: dict[str, Callable[..., Any]] = {
    **{name: _reduction(name, False, "out keepdims") for name in ("all", "any", "count_nonzero")},
    "amin": _reduction("min", False, "out keepdims"),
    "amax": _reduction("max", False, "out keepdims"),
    "ptp": _ptp,
    "average": _average,
}
for _prefix in ("", "nan"):
    OF_ARRAY |= {_prefix + name: _reduction(method, bool(_prefix), rest) for name, (method, rest) in METHODS.items()}
