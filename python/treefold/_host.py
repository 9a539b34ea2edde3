"""NumPy's arrays, dtypes and numbers in the form that the native half takes."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Number: TypeAlias = bool | int | float
Nodata: TypeAlias = Number | np.generic | tuple[Number, Number] | None
"""A value, or the two ends of an inclusive range."""
Bytes: TypeAlias = npt.NDArray[np.uint8]


def dtype_name(dtype: npt.DTypeLike) -> str:
    return "bfloat16" if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype).name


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


def split_mask(data: npt.ArrayLike) -> tuple[npt.NDArray[Any], npt.NDArray[np.bool_] | None]:
    """The values of any array, and for a masked one which of them count."""
    if not isinstance(data, np.ma.MaskedArray):
        return np.asarray(data), None
    return np.asarray(data.data), np.asarray(~np.ma.getmaskarray(data)) if np.ma.is_masked(data) else None


def plain(value: Any) -> Any:
    """Python's own number for one of NumPy's, also within a tuple."""
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value
