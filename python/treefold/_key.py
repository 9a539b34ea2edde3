"""NumPy's keys, as a view and at most one array of indices along one of its axes."""

from __future__ import annotations

import itertools
import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from ._base import ArrayBase, masked_error
from ._host import to_mask, to_numpy

if TYPE_CHECKING:
    from ._array import Array
    from ._context import Context


def view_index(key: Any) -> list[_native.Index] | None:
    """None unless a view can have these elements."""
    if type(key) is int:
        return [key]
    index: list[_native.Index] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            index.append((part.start, part.stop, 1 if part.step is None else part.step))
        elif part is None or part is Ellipsis:
            index.append(part)
        elif isinstance(part, int | np.integer) and not isinstance(part, bool):
            index.append(operator.index(part))
        else:
            return None
    return index


def as_indices(given: Any) -> Any:
    """An Array as it is, and else one of NumPy's. An empty list holds integers."""
    if isinstance(given, ArrayBase | np.ndarray):
        return given
    values = to_numpy(given)
    if values.dtype == object and hasattr(given, "__index__"):
        return np.asarray(operator.index(given))
    return values if values.size else values.astype(np.intp)


def sent(context: Context, indices: Any, extent: int) -> Array:
    """Indices on the device. Those from the host are checked there, which spares a wait for the GPU."""
    if isinstance(indices, np.ndarray) and indices.dtype.kind in "iu" and context.device != "cpu":
        values = indices.compressed() if isinstance(indices, np.ma.MaskedArray) else indices
        for index in (int(values.min()), int(values.max())) if values.size else ():
            if not -extent <= index < extent:
                raise IndexError(f"the index {index} is outside an axis of length {extent}")
    return context._own(indices)


def verify(indices: ArrayBase, extent: int) -> None:
    """Raises for an index out of range, where no result would."""
    indices._wrap(_native.ravel_indices([indices._values], [extent]))._verified()


def is_mask(part: Any) -> bool:
    if isinstance(part, ArrayBase):
        return part._values.dtype == "bool"
    return isinstance(part, np.ndarray) and part.dtype == bool


def _is_array(part: Any) -> bool:
    return isinstance(part, ArrayBase | np.ndarray)


def _part(given: Any) -> Any:
    if given is None or given is Ellipsis or isinstance(given, slice):
        return given
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return operator.index(given)
    part = as_indices(given)
    if is_mask(part):
        return part
    if part.dtype.kind not in "iu":
        raise IndexError(f"an index is made of slices, None, ..., integers and booleans, not of {part.dtype}")
    if isinstance(part, ArrayBase):
        is_masked = part.is_masked and not np.all(part.has_value())
    else:
        is_masked = np.ma.is_masked(part)
    if is_masked:
        raise masked_error("an index, unlike take(),")
    return part


def _width(part: Any) -> int:
    """How many axes it indexes."""
    return 0 if part is None or part is Ellipsis else part.ndim if is_mask(part) else 1


def _expanded(parts: list[Any], ndim: int) -> list[Any]:
    """With slices for the ellipsis, and for the axes that are left."""
    ellipses = [place for place, part in enumerate(parts) if part is Ellipsis]
    if len(ellipses) > 1:
        raise IndexError("an index has at most one ellipsis")
    if (rest := ndim - sum(map(_width, parts))) < 0:
        raise IndexError(f"{ndim - rest} indices are too many for {ndim} axes")
    place = ellipses[0] if ellipses else len(parts)
    return [*parts[:place], *[slice(None)] * rest, *parts[place + 1 :]]


def _indices_of(part: Any, lengths: tuple[int, ...]) -> Any:
    """Those that any part of a key names, of its axes taken as one."""
    if is_mask(part):
        if part.shape != lengths and part.size:
            raise IndexError(f"a mask of shape {part.shape} does not suit axes of the lengths {lengths}")
        return np.flatnonzero(part if isinstance(part, ArrayBase) else to_mask(part))
    if isinstance(part, slice):
        return np.arange(*part.indices(lengths[0]))
    return np.zeros(1, np.intp) if part is None else as_indices(part)


def _joined(context: Context, parts: list[Any], shape: tuple[int, ...]) -> tuple[_native.Array, int]:
    """Indices into all of `shape`, and how many of their axes come from arrays. Those of slices follow."""
    ends = itertools.pairwise(itertools.accumulate(map(_width, parts), initial=0))
    lengths = [shape[start:stop] for start, stop in ends]
    indices, extents = list(map(_indices_of, parts, lengths)), list(map(math.prod, lengths))
    if len(parts) == 1:
        return sent(context, indices[0], extents[0])._values, indices[0].ndim
    spans = [place for place, part in enumerate(parts) if part is None or isinstance(part, slice)]
    shapes = [each.shape for place, each in enumerate(indices) if place not in spans]
    try:
        common = np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"indices of the shapes {shapes} do not broadcast together") from None
    arrays = []
    for place, each in enumerate(indices):
        if 0 in common and place not in spans:
            # NumPy then checks only single integers.
            if not each.ndim:
                verify(sent(context, each, extents[place]), extents[place])
            each = np.zeros(common, np.intp)
        each = each.reshape(each.shape + (1,) * sum(span > place or place not in spans for span in spans))
        arrays.append(sent(context, each, extents[place])._values)
    return _native.ravel_indices(arrays, extents), len(common)


class Selection(NamedTuple):
    """A key with arrays. Its elements are `array[view].reshape(shape).take(indices, axis).transpose(order)`."""

    view: list[_native.Index]
    shape: tuple[int, ...]
    indices: _native.Array
    axis: int
    order: list[int]
    is_checked: bool
    """Whether the indices are known to be in range."""

    @property
    def result_shape(self) -> list[int]:
        taken = self.shape[: self.axis] + self.indices.shape + self.shape[self.axis + 1 :]
        return [taken[axis] for axis in self.order]


def selection(array: ArrayBase, key: Any) -> Selection:
    """The axes from the first array of the key to its last become one."""
    parts = [_part(each) for each in (key if isinstance(key, tuple) else (key,))]
    if len(parts) == 1 and array.ndim and not is_mask(parts[0]):
        # The commonest key, which needs none of what follows.
        shape = array.shape
        indices = sent(array.context, parts[0], shape[0])._values
        order = list(range(len(shape) - 1 + indices.ndim))
        return Selection([], shape, indices, 0, order, not isinstance(parts[0], ArrayBase))
    # NumPy puts the arrays' axes first if anything stands between them, and here an integer counts as one of them.
    places = [place for place, part in enumerate(parts) if _is_array(part) or isinstance(part, int)]
    are_apart = places[-1] - places[0] >= len(places)
    parts = _expanded(parts, array.ndim)
    places = [place for place, part in enumerate(parts) if _is_array(part)]
    before, within, after = parts[: places[0]], parts[places[0] : places[-1] + 1], parts[places[-1] + 1 :]
    axis, width = sum(not isinstance(part, int) for part in before), sum(map(_width, within))
    view = view_index((*before, *[slice(None)] * width, *after)) or [...]
    lengths = array._values.slice(view).shape
    indices, leading = _joined(array.context, within, lengths[axis : axis + width])
    shape = (*lengths[:axis], math.prod(lengths[axis : axis + width]), *lengths[axis + width :])
    order = list(range(len(shape) - 1 + indices.ndim))
    if are_apart:
        order[: axis + leading] = order[axis : axis + leading] + order[:axis]
    is_checked = not any(isinstance(part, ArrayBase) and not is_mask(part) for part in within)
    return Selection(view, shape, indices, axis, order, is_checked)
