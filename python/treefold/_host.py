"""NumPy's arrays, dtypes and numbers in the form that the native half takes."""

import functools
import itertools
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._numbers import DeviceArray, Typed

Number: TypeAlias = bool | int | float
Nodata: TypeAlias = Number | np.generic | tuple[Number, Number] | None
"""A value, or the two ends of an inclusive range."""
Bytes: TypeAlias = npt.NDArray[np.uint8]

MAX_AXES = 64


@functools.lru_cache
def _name(dtype: np.dtype[Any]) -> str:
    """NumPy builds it anew each time, which takes longer than a small call."""
    return dtype.name


def dtype_name(dtype: npt.DTypeLike) -> str:
    return "bfloat16" if isinstance(dtype, str) and dtype == "bfloat16" else _name(np.dtype(dtype))


def numpy_dtype(name: str) -> np.dtype[Any]:
    try:
        return np.dtype(name)
    except TypeError:
        raise TypeError(f"NumPy has no {name}: import ml_dtypes first, or convert with astype('float32')") from None


def as_bytes(values: npt.NDArray[Any]) -> Bytes:
    """The elements in row-major order and native byte order. They are copied only if they are not so already."""
    if values.dtype.kind not in "biuf" and values.dtype.name != "bfloat16":
        raise TypeError(f"treefold takes booleans, integers and floats, not {values.dtype}")
    native = values.dtype if values.dtype.isnative else values.dtype.newbyteorder("=")
    return np.ascontiguousarray(values, dtype=native).reshape(-1).view(np.uint8)


def _kinds(nested: Any) -> set[type]:
    """The types of all that nested lists hold."""
    found: set[type] = set()
    for _ in range(MAX_AXES):
        kinds = set(map(type, nested))
        lists = {kind for kind in kinds if issubclass(kind, list | tuple)}
        found |= kinds - lists
        if not lists:
            break
        nested = list(itertools.chain.from_iterable(each for each in nested if type(each) in lists))
    return found


def to_numpy(data: Any, dtype: npt.DTypeLike | None = None) -> npt.NDArray[Any]:
    """As `numpy.asanyarray`, but it loses no mask and rounds no integer."""
    if not isinstance(data, list | tuple | range):
        return np.asanyarray(data.numpy() if isinstance(data, DeviceArray) else data, dtype)
    kinds = _kinds(data)
    if any(issubclass(kind, np.ma.MaskedArray | DeviceArray) for kind in kinds):
        return np.ma.stack([to_numpy(each, dtype) for each in data])
    values = np.asarray(data, dtype)
    if dtype is None and values.dtype.kind in "fO" and kinds and all(issubclass(k, int | np.integer) for k in kinds):
        integers = [int(each) for each in np.asarray(data, object).flat]
        low, high = min(integers), max(integers)
        if not (-(2**63) <= low <= high < 2**63 or 0 <= low <= high < 2**64):
            raise OverflowError(f"no integer type holds both {low} and {high}; give a dtype of floats to round them")
        return np.array(integers, np.int64 if high < 2**63 else np.uint64).reshape(values.shape)
    return values


def to_mask(mask: Any) -> npt.NDArray[np.bool_]:
    """True for the elements that count, which a masked element of the mask does not say."""
    return np.asarray(np.ma.filled(to_numpy(mask), False), dtype=bool)


def split_mask(data: npt.ArrayLike) -> tuple[npt.NDArray[Any], npt.NDArray[np.bool_] | None]:
    """The values of any array, and for a masked one which of them count."""
    if not isinstance(data, np.ma.MaskedArray):
        return np.asarray(data), None
    return np.asarray(data.data), np.asarray(~np.ma.getmaskarray(data)) if np.ma.is_masked(data) else None


def plain(value: Any) -> Any:
    """Python's own number for one of NumPy's, also within a tuple."""
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    return value.item() if isinstance(value, np.generic | Typed) else value
