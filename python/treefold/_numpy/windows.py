"""NumPy's functions that look beyond the ends of an array, or slide a window along it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .._array import Array
    from .._context import Context
    from .._resampling import Edge

EDGES: dict[Any, Edge] = {"edge": "clamp", "symmetric": "reflect", "reflect": "mirror", "wrap": "wrap"}
"""By NumPy's names."""


def _pad(array: Array, pad_width: Any, mode: Any = "constant", **options: Any) -> Array:
    if np.asarray(pad_width).dtype.kind != "i" or not array.ndim:
        raise NotImplementedError
    if mode == "constant":
        return _pad_with_constants(array, np.broadcast_to(pad_width, (array.ndim, 2)), **options)
    if mode in ("reflect", "symmetric") and options == {"reflect_type": "even"}:
        options = {}
    if mode not in EDGES or options:
        raise NotImplementedError
    return array.pad(pad_width, EDGES[mode])


def _pad_with_constants(array: Array, widths: Any, constant_values: Any = 0) -> Array:
    # NumPy's own assignment converts each, or refuses it.
    values = np.empty((array.ndim, 2), array.dtype)
    for place, value in np.ndenumerate(np.broadcast_to(constant_values, values.shape)):
        values[place] = value
    if np.size(constant_values) == 1:
        return array.pad(widths, constant=values[0, 0])
    # A later axis takes the corners.
    for place, value in np.ndenumerate(values):
        one_end = np.zeros_like(widths)
        one_end[place] = widths[place]
        array = array.pad(one_end, constant=value)
    return array


def _operands(context: Context, a: Any, v: Any) -> tuple[Array, Array]:
    """What is masked is left to `numpy.ma`, which spreads the mask, and what is wrong to NumPy's own message."""
    pair = context._own(a), context._own(v)
    if any(each.ndim != 1 or not each.size or each.is_masked for each in pair):
        raise NotImplementedError
    return pair[0]._promoted(pair[1])


def _slid(signal: Array, kernel: Array, mode: Any) -> Array:
    """The correlation with a kernel that is no longer than the signal, and of its type."""
    reach, name = len(kernel) - 1, signal._values.dtype
    if mode not in (widths := {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}):
        raise NotImplementedError
    if "float" not in name:
        # Sums of integers are exact in float64 up to 2^53. Then they wrap to their own type, as NumPy's do.
        wide = signal.astype("float64"), kernel.astype("float64")
        bound = len(kernel) * 2**32 if signal.itemsize <= 2 else float(abs(wide[0]).max()) * float(abs(wide[1]).sum())
        if bound >= 2**53:
            raise NotImplementedError
        signal, kernel = wide
    elif not np.isfinite(kernel).all() or not (kernel.all() or np.isfinite(signal).all()):
        # NumPy multiplies by a weight of 0, which a filter skips, and not by the zeros that pad the signal here.
        raise NotImplementedError
    sums = (signal if mode == "valid" else signal.pad([widths[mode]])).correlate(kernel, inside=True)
    return sums if "float" in name else sums.astype("int64").astype(name)


def _correlate(context: Context, a: Any, v: Any, mode: Any = "valid") -> Array:
    a, v = _operands(context, a, v)
    return _slid(a, v, mode) if len(a) >= len(v) else _slid(v, a, mode)[::-1]


def _convolve(context: Context, a: Any, v: Any, mode: Any = "full") -> Array:
    a, v = _operands(context, a, v)
    return _slid(a, v[::-1], mode) if len(a) >= len(v) else _slid(v, a[::-1], mode)


OF_ARRAY: dict[str, Callable[..., Any]] = {"pad": _pad, "roll": lambda a, shift, axis=None: a.roll(shift, axis)}
OF_CONTEXT: dict[str, Callable[..., Any]] = {"convolve": _convolve, "correlate": _correlate}
