"""NumPy's histograms. Their weights may be negative, unlike the crate's, so they are added by a scatter."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context


def _suits_histogram(a: Array, bins: int) -> bool:
    """Whether the crate's histogram is to count. It has 32 bits for a count, and a table of edges to build."""
    return a.size < 1 << 32 and bins <= 1 << 16


def _weights_for(a: Array, given: Any) -> Array:
    weights = a.context._own(given)
    if weights.shape != a.shape:
        raise ValueError(f"the weights have the shape {weights.shape}, and the array {a.shape}")
    return weights


def _extremes(a: Array) -> list[Any]:
    """Empty where there is no value."""
    return list(a.min_max()) if a.size and (not a.is_masked or a.has_value().any()) else []


def _edges(a: Array, bins: Any, range: Any) -> Any:
    """NumPy's own, which depend only on the type and the extremes, unless a rule is to choose their number."""
    if isinstance(bins, str):
        return np.histogram_bin_edges(np.ma.compressed(a.numpy()), bins, range)
    known = _extremes(a) if range is None and not np.ndim(bins) else []
    return np.histogram_bin_edges(np.array(known, a.dtype), np.asarray(bins)[()], range)


def _histogram(
    context: Context, a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array]:
    a = context._own(a)
    if isinstance(bins, str) and weights is not None:
        raise NotImplementedError
    edges = _edges(a, bins, range)
    if len(edges) < 2:
        raise NotImplementedError
    on_device = context.array(edges)
    # The crate compares as float64, and refuses an edge that is repeated.
    is_wide = edges.dtype.kind in "iu" and np.abs(edges.astype(float)).max() >= 2**53
    if weights is None and _suits_histogram(a, len(edges) - 1) and not is_wide and (edges[1:] > edges[:-1]).all():
        amounts = a.histogram(edges, to_array=True)[0].astype("int64")
    else:
        terms = context.array(1, "int64") if weights is None else _weights_for(a, weights)
        slots = context.select(a == on_device[-1], len(edges) - 1, on_device.searchsorted(a, "right"))
        amounts = context.zeros(len(edges) + 1, terms._values.dtype).scatter_add(slots, terms)[1:-1]
    return amounts / np.diff(edges).astype(float) / amounts.sum(to_array=True) if density else amounts, on_device


def _bincount(context: Context, x: Any, weights: Any = None, minlength: int = 0) -> Any:
    x = context._own(x)
    if x.ndim != 1 or x.dtype.kind not in "biu" or operator.index(minlength) < 0:
        raise NotImplementedError
    x = x.astype("uint8") if x.dtype == bool else x
    least, greatest = map(int, _extremes(x) or (0, -1))
    if least < 0:
        raise ValueError(f"bincount takes no negative value, such as {least}")
    length = max(greatest + 1, minlength)
    terms = None if weights is None else _weights_for(x, weights).astype("float64")
    if greatest < 0:
        return context.zeros(length, "int64" if terms is None or not x.size else "float64")
    if terms is None and _suits_histogram(x, length):
        return x.histogram(length, (0, length), to_array=True)[0].astype("int64")
    return context.zeros(length, "int64" if terms is None else "float64").scatter_add(x, 1 if terms is None else terms)


def _bin_edges(a: Array, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    if weights is not None and isinstance(bins, str):
        raise NotImplementedError
    return a.context.array(_edges(a, bins, range))


OF_ARRAY: dict[str, Callable[..., Any]] = {"histogram_bin_edges": _bin_edges}
OF_CONTEXT: dict[str, Callable[..., Any]] = {"histogram": _histogram, "bincount": _bincount}
