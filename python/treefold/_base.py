"""What all of an array's methods rest on: its type and shape, its validity, reading it, and its operands."""

from __future__ import annotations

import contextlib
import math
import operator
import threading
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._host import Nodata, Number, dtype_name, numpy_dtype, plain
from ._numbers import DeviceArray, Typed, typed

if TYPE_CHECKING:
    from ._array import Array
    from ._context import Context

Operand: TypeAlias = "Array | npt.ArrayLike"


class ContextMismatch(ValueError):
    code = "context_mismatch"


def masked_error(subject: str) -> ValueError:
    return ValueError(f"{subject} would count masked values; say with filled(value) what stands for them")


def is_empty(error: ValueError) -> bool:
    """Whether the crate found no value to work on."""
    return getattr(error, "code", None) == "empty"


_collecting: dict[int, list[weakref.ref[ArrayBase]]] = {}
"""By thread. It is nearly always empty, which is quicker to see than a thread's own variable."""


@contextlib.contextmanager
def collecting_arrays() -> Iterator[list[weakref.ref[ArrayBase]]]:
    """Lists the arrays that this thread makes, without keeping them alive."""
    thread = threading.get_ident()
    try:
        yield _collecting.setdefault(thread, [])
    finally:
        del _collecting[thread]


def is_recording() -> bool:
    """Whether this thread's calls are being taken down, so that none may wait."""
    return threading.get_ident() in _collecting


class ArrayBase(DeviceArray):
    context: Context

    def __init__(self, context: Context, values: _native.Array) -> None:
        self.context = context
        self._values = values
        if _collecting and (made := _collecting.get(threading.get_ident())) is not None:
            made.append(weakref.ref(self))

    def _wrap(self, values: _native.Array) -> Self:
        return type(self)(self.context, values)

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._values.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def ndim(self) -> int:
        return self._values.ndim

    @property
    def size(self) -> int:
        return math.prod(self._values.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"treefold.Array(shape={self.shape}, dtype={self._values.dtype}{', masked' * self.is_masked})"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if not self.ndim else super().__format__(spec)

    def __reduce__(self) -> Any:
        raise TypeError("an Array belongs to its device and cannot be pickled; pickle its numpy() instead")

    @property
    def is_masked(self) -> bool:
        """Whether it has a mask or nodata, so that some elements may have no value."""
        return self._values.is_masked

    @property
    def _mask(self) -> Any:
        """Where `numpy.ma.getmask` and its kin look."""
        return ~self.has_value().numpy() if self.is_masked else np.ma.nomask

    @property
    def _data(self) -> npt.NDArray[Any]:
        """Where `numpy.ma.getdata` looks, as the operators of NumPy's masked arrays do."""
        return self.unmasked().numpy()

    def with_nodata(self, nodata: Nodata) -> Self:
        """The same array, in which a value, or those of an inclusive `(low, high)`, are masked too."""
        return self._wrap(self._values.with_nodata(plain(nodata)))

    def with_mask(self, mask: Operand) -> Self:
        """The same array, which is masked too where `mask` is false."""
        given = self.context.array(mask, "bool")._values
        return self._wrap(self._values.with_mask(given.broadcast_to(self._values.shape)))

    def _counted(self, nodata: Nodata, mask: Operand | None) -> Self:
        array = self if nodata is None else self.with_nodata(nodata)
        return array if mask is None else array.with_mask(mask)

    def has_value(self) -> Self:
        """True for the elements that are not masked."""
        return self._wrap(self._values.has_value())

    def filled(self, value: Operand) -> Self:
        """An array without a mask, which has `value` where this one is masked."""
        return self._wrap(self._values.filled(self._argument(plain(value))))

    def unmasked(self) -> Self:
        """The array without its mask, which shows whatever is stored or computed beneath it."""
        return self._wrap(self._values.unmasked())

    def numpy(self) -> npt.NDArray[Any]:
        """The elements, as one of NumPy's masked arrays if this one is masked."""
        # Another thread may write meanwhile, and values and mask must be of one moment.
        values = self._values.share()
        if values.is_masked:
            return np.ma.MaskedArray(self._wrap(values.unmasked()).numpy(), ~self._wrap(values.has_value()).numpy())
        out = np.empty(values.shape, self.dtype)
        values.read_into(out.reshape(-1).view(np.uint8))
        return out

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("an Array cannot become a NumPy array without a copy")
        values = self.numpy()
        if np.ma.is_masked(values):
            raise masked_error("a plain NumPy array, unlike numpy(),")
        return np.asarray(values, dtype)

    def tolist(self) -> Any:
        """The elements in nested lists, with None for the masked ones."""
        return self.numpy().tolist()

    def item(self) -> Any:
        """The only element, or `numpy.ma.masked`."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one value")
        values = self.numpy()
        return np.ma.masked if np.ma.is_masked(values) else values.item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or "int" not in self._values.dtype:
            raise TypeError("only an array of integers with no axes is an index")
        return operator.index(int(self))

    def astype(self, dtype: npt.DTypeLike, *, copy: bool = True) -> Self:
        """Unlike NumPy's, a cast from a float to an integer saturates."""
        name = dtype_name(dtype)
        return self if not copy and name == self._values.dtype else self._wrap(self._values.cast(name))

    def _argument(self, value: Any) -> _native.Array | Number:
        """An operand beside this array. Python's plain numbers take its type, and all else keeps its own."""
        if isinstance(value, ArrayBase):
            return value._values
        if isinstance(value, Typed):
            own = self._values.dtype
            if value.type_name == own:
                return value.item()  # type: ignore[no-any-return]
            value = value.beside(np.dtype("float16" if own == "bfloat16" else own))
        elif isinstance(value, int | float) and not isinstance(value, np.generic):
            return value
        return self.context._input(value)

    def _write_to(self, out: Any) -> Any:
        """Makes this the result in NumPy's `out`, which has its shape and at least its kind of type."""
        if not isinstance(out, ArrayBase | np.ndarray):
            raise TypeError(f"out is a treefold.Array or an array of NumPy, not {type(out).__name__}")
        if out.shape != self.shape:
            raise ValueError(f"the result has the shape {self.shape}, and out {out.shape}")
        if isinstance(out, ArrayBase):
            out._values.assign([], self._values)
        else:
            values = self.numpy() if isinstance(out, np.ma.MaskedArray) else np.asarray(self)
            out[...] = values.astype(out.dtype, casting="same_kind", copy=False)
        return out

    def _or_number(self) -> Any:
        """A number where NumPy gives a scalar."""
        return self if self.ndim else typed(self.item(), self._values.dtype)

    def _verified(self) -> Self:
        """Raises now what a GPU would report only when this is read, such as an index out of range."""
        if self.context.device != "cpu" and not is_recording():
            self._values.verify()
        return self

    def _result(self, out: Any) -> Any:
        return self if out is None else self._write_to(out)
