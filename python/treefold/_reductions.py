"""The reductions, statistics and norms of an array."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, ParamSpec, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._host import Nodata, Number, numpy_dtype, plain
from ._statistics import Bins, Part, Range

if TYPE_CHECKING:
    from ._array import Array, Operand
    from ._context import Context

Axis: TypeAlias = int | Sequence[int] | None
MatrixNorm: TypeAlias = Literal["frobenius", "one", "infinity"]

NUMPYS_MATRIX_NORMS = {"fro": "frobenius", 1: "one", math.inf: "infinity"}


class Mode(NamedTuple):
    """The least of the most frequent values, and how often it occurs."""

    value: Number
    count: int  # type: ignore[assignment]


P = ParamSpec("P")


def _for_numpy(method: Callable[P, Any]) -> Callable[P, Any]:
    """Lets `numpy.sum` and its like call the method of their name, to which they pass `dtype` and `out`."""

    @functools.wraps(method)
    def wrapper(*args: P.args, **options: P.kwargs) -> Any:
        for option in ("dtype", "out"):
            if options.pop(option, None) is not None:
                raise TypeError(f"{method.__name__} of an Array takes no {option}")
        return method(*args, **options)

    return wrapper


class Reductions:
    """Without `axis` a reduction gives a Python number, computed in the wide type; with it, an `Array`."""

    context: Context
    _values: _native.Array
    _valid: _native.Array | None
    """For a masked array, which elements count."""

    def _wrap(self, values: _native.Array, valid: _native.Array | None = None) -> Array:
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _unmasked(self, call: str) -> _native.Array:
        if self._valid is not None:
            raise ValueError(f"{call} takes no masked array; use filled(value) first")
        return self._values

    def _promoted(self, other: Operand, call: str) -> tuple[_native.Array, _native.Array]:
        left, right = self._unmasked(call), self.context.array(other)._unmasked(call)
        if left.dtype == right.dtype:
            return left, right
        common = np.result_type(numpy_dtype(left.dtype), numpy_dtype(right.dtype)).name
        return left.cast(common), right.cast(common)

    def _neutral(self, identity: int) -> _native.Array:
        """The values, with the masked ones replaced by what leaves a reduction as it is."""
        if self._valid is None:
            return self._values
        return self._valid.select(self._values, bool(identity) if self._values.dtype == "bool" else identity)

    def _along(
        self, values: _native.Array, name: str, axis: Axis, keepdims: bool, skip_nan: bool, parameter: float = 0
    ) -> Array:
        axes = list(range(self.ndim)) if axis is None else np.atleast_1d(axis).tolist()
        return self._wrap(values.along(name, axes, keepdims, skip_nan, parameter))

    @_for_numpy
    def sum(self, axis: Axis = None, *, keepdims: bool = False, skip_nan: bool = False, exact: bool = False) -> Any:
        """With `exact`, the correctly rounded sum of all elements, which is the same on every device."""
        if axis is None and not keepdims:
            return self._neutral(0).reduce("sum", skip_nan, exact)
        if exact:
            raise ValueError("only the sum of a whole array can be exact")
        return self._along(self._neutral(0), "sum", axis, keepdims, skip_nan)

    @_for_numpy
    def product(self, axis: Axis = None, *, keepdims: bool = False, skip_nan: bool = False) -> Any:
        if axis is None and not keepdims:
            return self._neutral(1).reduce("product", skip_nan, False)
        return self._along(self._neutral(1), "product", axis, keepdims, skip_nan)

    prod = product

    def _extreme(self, name: str, axis: Axis, keepdims: bool, skip_nan: bool) -> Any:
        if axis is not None or keepdims:
            return self._along(self._unmasked(f"{name} along an axis"), name, axis, keepdims, skip_nan)
        if self._valid is not None and name in ("min", "max"):
            return self._statistic(name, skip_nan)
        return self._unmasked(name).reduce(name, skip_nan, False)

    @_for_numpy
    def min(self, axis: Axis = None, *, keepdims: bool = False, skip_nan: bool = False) -> Any:
        return self._extreme("min", axis, keepdims, skip_nan)

    @_for_numpy
    def max(self, axis: Axis = None, *, keepdims: bool = False, skip_nan: bool = False) -> Any:
        return self._extreme("max", axis, keepdims, skip_nan)

    @_for_numpy
    def argmin(self, axis: int | None = None, *, keepdims: bool = False, skip_nan: bool = False) -> Any:
        return self._extreme("argmin", axis, keepdims, skip_nan)

    @_for_numpy
    def argmax(self, axis: int | None = None, *, keepdims: bool = False, skip_nan: bool = False) -> Any:
        return self._extreme("argmax", axis, keepdims, skip_nan)

    def count_nonzero(self) -> int:
        return int(self._neutral(0).reduce("count_nonzero", False, False))

    @_for_numpy
    def all(self, axis: Axis = None, *, keepdims: bool = False) -> Any:
        if axis is None and not keepdims:
            return self._neutral(1).reduce("count_nonzero", False, False) == self.size
        return self._along(self._neutral(1), "all", axis, keepdims, False)

    @_for_numpy
    def any(self, axis: Axis = None, *, keepdims: bool = False) -> Any:
        if axis is None and not keepdims:
            return self.count_nonzero() > 0
        return self._along(self._neutral(0), "any", axis, keepdims, False)

    def _statistic(self, name: str, skip_nan: bool, ddof: int = 0) -> Number:
        summary = self.stats()
        value: Number | None = getattr(summary, name)(ddof) if name in ("variance", "std") else getattr(summary, name)
        return math.nan if value is None or (summary.nan_count and not skip_nan) else value

    def _moment(self, name: str, axis: Axis, keepdims: bool, skip_nan: bool, ddof: int) -> Any:
        if ddof < 0:
            raise ValueError(f"ddof is 0 or more, not {ddof}")
        if axis is None and not keepdims:
            return self._statistic(name, skip_nan, ddof)
        return self._along(self._unmasked(f"{name} along an axis"), name, axis, keepdims, skip_nan, ddof)

    @_for_numpy
    def mean(self, axis: Axis = None, *, keepdims: bool = False, skip_nan: bool = False) -> Any:
        """That of a whole array is exact, as are its variance and std."""
        return self._moment("mean", axis, keepdims, skip_nan, 0)

    @_for_numpy
    def variance(self, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False, skip_nan: bool = False) -> Any:
        return self._moment("variance", axis, keepdims, skip_nan, ddof)

    var = variance

    @_for_numpy
    def std(self, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False, skip_nan: bool = False) -> Any:
        return self._moment("std", axis, keepdims, skip_nan, ddof)

    def _counted(self, mask: Operand | None) -> _native.Array | None:
        if mask is None:
            return self._valid
        given = self.context.array(mask, "bool")._neutral(0).broadcast_to(self._values.shape)
        return given if self._valid is None else _native.Array.binary("logical_and", given, self._valid)

    def _part(self, nodata: Nodata, mask: Operand | None) -> Part:
        return Part(self.context._native, (self._values, self._counted(mask)), nodata, self._values.dtype)

    def stats(self, *, nodata: Nodata = None, mask: Operand | None = None) -> _native.Summary:
        """Counts, extremes, sum, mean and variance in one pass, exactly. NaNs are skipped and counted.

        `nodata` is a value or an inclusive `(low, high)`. `mask` is true for the elements that count.
        """
        return self._part(nodata, mask).stats()

    def histogram(
        self, bins: Bins = 10, range: Range = None, *, nodata: Nodata = None, mask: Operand | None = None
    ) -> _native.Histogram:
        """As `numpy.histogram` of the values widened to float64."""
        return self._part(nodata, mask).histogram(bins, range)

    def quantiles(
        self, q: npt.ArrayLike, *, method: str = "linear", nodata: Nodata = None, mask: Operand | None = None
    ) -> npt.NDArray[np.float64]:
        """As `numpy.nanquantile` of the values widened to float64, from exact ranks and without sorting."""
        return self._part(nodata, mask).quantiles(q, method)

    def median(self, *, nodata: Nodata = None, mask: Operand | None = None) -> float:
        """The middle value, or the correctly rounded mean of the middle two. NaNs are skipped."""
        return self._part(nodata, mask).median()

    def mode(self, *, nodata: Nodata = None, mask: Operand | None = None) -> Mode:
        """The most frequent value. NaNs are skipped."""
        return Mode(*self._values.mode(self._counted(mask), plain(nodata)))

    def bincount(self, *, nodata: Nodata = None, mask: Operand | None = None) -> _native.Histogram:
        """Counts each integer from 0 to the greatest value, as `numpy.bincount`."""
        return self._values.bincount(self._counted(mask), plain(nodata))

    def segmented_stats(
        self, segments: _native.Segments, *, nodata: Nodata = None, mask: Operand | None = None
    ) -> list[_native.WeightedSummary]:
        """The exact, weighted statistics of each segment of an array of one axis. NaNs are skipped."""
        return self._values.segmented_stats(segments, self._counted(mask), plain(nodata))

    def dot(self, other: Operand, *, exact: bool = False) -> Number:
        """The sum of the products of the elements of two arrays of one shape."""
        left, right = self._promoted(other, "dot")
        return left.dot(right, exact)

    def asum(self, *, exact: bool = False) -> Number:
        """The sum of the magnitudes."""
        return self._neutral(0).asum(exact)

    def nrm2(self, *, exact: bool = False) -> float:
        """The Euclidean norm of all elements, free of overflow and underflow."""
        return self._neutral(0).norm(2, exact)

    def norm(
        self, p: float = 2, axis: Axis = None, *, keepdims: bool = False, skip_nan: bool = False, exact: bool = False
    ) -> Any:
        """The Lp norm of all elements, or along axes. `p` may be `math.inf`."""
        if axis is None and not keepdims and not skip_nan:
            return self._neutral(0).norm(p, exact)
        if exact:
            raise ValueError("only the norm of a whole array, without skip_nan, can be exact")
        norms = self._along(self._neutral(0), "norm", axis, keepdims, skip_nan, p)
        return norms.item() if axis is None and not keepdims else norms

    def matrix_norm(self, norm: MatrixNorm | Literal["fro"] | float = "frobenius", *, exact: bool = False) -> float:
        """The root of all squares, or the greatest sum of magnitudes in a column ("one") or a row ("infinity").

        NumPy's names for them, "fro", 1 and `math.inf`, work too.
        """
        return self._neutral(0).matrix_norm(NUMPYS_MATRIX_NORMS.get(norm, str(norm)), exact)

    def iamax(self) -> int:
        """The index of the first element of the greatest magnitude."""
        return int(self._unmasked("iamax").reduce("iamax", False, False))

    def iamin(self) -> int:
        """The index of the first element of the least magnitude."""
        return int(self._unmasked("iamin").reduce("iamin", False, False))
