"""The reductions, statistics and norms of an array."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, TypedDict, Unpack, overload

import numpy as np
import numpy.typing as npt

from . import _native
from ._base import ArrayBase, Operand, is_empty
from ._host import Nodata, Number, dtype_name, plain
from ._numbers import typed
from ._operators import Operators
from ._statistics import Bins, Part, Range, to_bins

Axis: TypeAlias = int | Sequence[int] | None
MatrixNorm: TypeAlias = Literal["frobenius", "one", "infinity"]

NUMPYS_MATRIX_NORMS = {"fro": "frobenius", 1: "one", math.inf: "infinity"}
EXTREMES = ("min", "max", "min_max")
"""Of a masked array with no value left they are NaN, as its mean is."""
OPTIONS = """

Of all elements it is a Python number; along `axis`, by `segments`, with `keepdims`, `to_array` or `out`, an array.
Masked elements, `nodata` and those where `mask` is false do not count, nor NaNs with `skip_nan`. `exact` rounds once,
to the same bits on every device. `dtype` is the type of the elements as they are read, and of the result.
"""


class Mode(NamedTuple):
    """The least of the most frequent values, and how often it occurs or what it weighs: numbers, or arrays of them."""

    value: Any
    count: Any


class Counted(TypedDict, total=False):
    """The keywords that say which elements count."""

    nodata: Nodata
    mask: Operand | None


class Grouped(Counted, total=False):
    """The keywords of order statistics that give arrays."""

    keepdims: bool
    segments: _native.Segments | None
    weights: Operand | None
    to_array: bool


class Options(Counted, total=False):
    """The keywords of every reduction."""

    keepdims: bool
    skip_nan: bool
    exact: bool
    segments: _native.Segments | None
    dtype: npt.DTypeLike | None
    out: Any
    to_array: bool


def _axes(axis: Any) -> list[int]:
    if type(axis) is int:
        return [axis]
    return [operator.index(each) for each in (axis if isinstance(axis, Sequence | np.ndarray) else [axis])]


def _domain(axis: Axis, segments: _native.Segments | None, ndim: int) -> list[int] | _native.Segments:
    if segments is None:
        return _axes(range(ndim) if axis is None else axis)
    if axis is not None:
        raise ValueError("a reduction runs along an axis or by segments, not both")
    if not isinstance(segments, _native.Segments):
        raise TypeError(f"segments takes a Segments, as from Segments.from_offsets, not {type(segments).__name__}")
    return segments


def computing_type(
    op: object, array: ArrayBase, dtype: npt.DTypeLike | None, out: Any, exact: bool = False
) -> npt.DTypeLike | None:
    """The `dtype` of a call. As in NumPy, without one a sum or a product is as wide as an `out` of floats."""
    # NumPy may not know bfloat16, which is wider than no other type.
    wanted = out._values.dtype if isinstance(out, ArrayBase) else out.dtype.name if isinstance(out, np.ndarray) else ""
    own = array._values.dtype
    if dtype is not None or op not in ("sum", "product", "prod", "mean") or not wanted.startswith("float"):
        return dtype
    # A cast would round each integer before the exact sum does.
    if exact and "int" in own:
        return None
    wide = np.result_type("float32" if own == "bfloat16" else own, wanted)
    name = wide.name if wide.itemsize < 8 else "float64"
    return None if name == own else name


def _method(row: int, name: str, about: str, parameter: tuple[str, float] | None, outputs: int) -> Callable[..., Any]:
    """The method for a row of the crate's table of reductions."""
    keyword, default = parameter or ("", 0.0)
    default = int(default) if default.is_integer() else default
    plain_call = (row, default, False, False)

    def whole(values: _native.Array, call: _native._Reduction, keeps_type: bool = False) -> Any:
        try:
            found, dtype = values.reduce(call)
        except ValueError as error:
            if not (is_empty(error) and values.is_masked and name in EXTREMES and 0 not in values.shape):
                raise
            found, dtype = [math.nan] * outputs, values.dtype
        dtype = values.dtype if keeps_type else dtype
        return typed(found[0], dtype) if outputs == 1 else tuple(typed(each, dtype) for each in found)

    def with_options(
        self: Reductions,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        skip_nan: bool = False,
        exact: bool = False,
        nodata: Nodata = None,
        mask: Operand | None = None,
        segments: _native.Segments | None = None,
        dtype: npt.DTypeLike | None = None,
        out: Any = None,
        to_array: bool = False,
        **own: float,
    ) -> Any:
        call = (row, own.pop(keyword, default), skip_nan, exact)
        if own:
            raise TypeError(f"{name}() got an unexpected keyword argument {next(iter(own))!r}")
        array = self if nodata is None and mask is None else self._counted(nodata, mask)
        dtype = dtype if out is None else computing_type(name, self, dtype, out, exact)
        values = array._values if dtype is None else array._values.cast(dtype_name(dtype))
        if axis is None and segments is None and out is None and not (keepdims or to_array):
            return whole(values, call, keeps_type=dtype is not None)
        domain = None if axis is None and segments is None else _domain(axis, segments, values.ndim)
        result = self._wrap(values.reduce_to_array(call, domain, keepdims))
        return (result if dtype is None else result.astype(dtype))._result(out)

    def method(self: Reductions, axis: Axis = None, **options: Any) -> Any:
        if options:
            return with_options(self, axis, **options)
        if axis is None:
            return whole(self._values, plain_call)
        return self._wrap(self._values.reduce_to_array(plain_call, _axes(axis), False))

    shown = list(inspect.signature(with_options).parameters.values())[:-1]
    if parameter:
        shown.insert(2, inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=default))
    method.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    method.__name__, method.__qualname__, method.__doc__ = name, f"Array.{name}", about + OPTIONS
    return method


class Table(Operators):
    """A method for each row of the crate's table. Type checkers know those that are declared here."""

    if TYPE_CHECKING:

        def sum(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def product(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def min(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def max(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def min_max(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def argmin(self, axis: int | None = None, **options: Unpack[Options]) -> Any: ...
        def argmax(self, axis: int | None = None, **options: Unpack[Options]) -> Any: ...
        def all(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def any(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def count_nonzero(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def mean(self, axis: Axis = None, **options: Unpack[Options]) -> Any: ...
        def variance(self, axis: Axis = None, *, ddof: int = 0, **options: Unpack[Options]) -> Any: ...
        def std(self, axis: Axis = None, *, ddof: int = 0, **options: Unpack[Options]) -> Any: ...


for _row, _reduction in enumerate(_native.reductions()):
    setattr(Table, _reduction[0], _method(_row, *_reduction))


class Reductions(Table):
    prod = Table.product
    var = Table.variance

    def norm(self, p: float = 2, axis: Axis = None, **options: Unpack[Options]) -> Any:
        """The Lp norm of all elements, or along axes, with the keywords of `sum`. `p` may be `math.inf`."""
        return super().norm(axis, p=p, **options)  # type: ignore[misc]

    def _part(self, nodata: Nodata, mask: Operand | None) -> Part:
        return Part(self.context._native, self._counted(None, mask)._values, nodata, self._values.dtype)

    @overload
    def stats(self, axis: None = None, *, nodata: Nodata = None, mask: Operand | None = None) -> _native.Summary: ...

    @overload
    def stats(
        self, axis: int | Sequence[int], *, keepdims: bool = False, nodata: Nodata = None, mask: Operand | None = None
    ) -> npt.NDArray[np.object_]: ...

    @overload
    def stats(self, *, segments: _native.Segments, **counted: Unpack[Counted]) -> npt.NDArray[np.object_]: ...

    @overload
    def stats(
        self,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        segments: _native.Segments | None = None,
        to_array: Literal[True],
        dtype: npt.DTypeLike | None = None,
        ddof: int = 0,
        **counted: Unpack[Counted],
    ) -> Self: ...

    def stats(
        self,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        nodata: Nodata = None,
        mask: Operand | None = None,
        segments: _native.Segments | None = None,
        to_array: bool = False,
        dtype: npt.DTypeLike | None = None,
        ddof: int = 0,
    ) -> Any:
        """Counts, extremes, sum, mean and variance in one pass, exactly. NaNs are skipped and counted.

        `nodata` is a value or an inclusive `(low, high)`. `mask` is true for the elements that count.
        Along `axis` or by `segments` it gives a NumPy array of summaries.

        With `to_array` count, nan_count, min, max, sum, mean, variance and std stay on the device, along a new first
        axis: rounded once to `dtype`, by default float64, and with `ddof` in the last two.
        """
        domain = _domain(axis, segments, self.ndim)
        if to_array:
            name = "float64" if dtype is None else dtype_name(dtype)
            return self._wrap(
                self._counted(None, mask)._values.stats_to_array(domain, plain(nodata), keepdims, name, ddof)
            )
        if dtype is not None or ddof:
            raise ValueError("dtype and ddof are for to_array=True; a Summary's variance and std take a ddof")
        if axis is None and segments is None and not keepdims:
            return self._part(nodata, mask).stats()
        summaries = self._counted(None, mask)._values.stats_along(domain, plain(nodata))
        if isinstance(domain, _native.Segments):
            return np.array(summaries, object)
        reduced = tuple(each % self.ndim for each in domain)
        kept = np.array(summaries, object).reshape([1 if i in reduced else n for i, n in enumerate(self.shape)])
        return kept if keepdims else kept.squeeze(reduced)

    def _groups(self, axis: Axis, keepdims: bool, segments: Any, weights: Operand | None) -> _native.Groups:
        given = None if weights is None else self.context._input(weights)
        return self._values, _domain(axis, segments, self.ndim), keepdims, given

    def _weighed(self, result: _native.Array, weights: Operand | None) -> Self:
        """A GPU reports a negative weight only when asked."""
        return self._wrap(result) if weights is None else self._wrap(result)._verified()

    @overload
    def histogram(
        self, bins: Bins = ..., range: Range = ..., *, to_array: Literal[False] = ..., **counted: Unpack[Counted]
    ) -> _native.Histogram: ...

    @overload
    def histogram(
        self, bins: Bins = ..., range: Range = ..., *, axis: Axis = ..., **grouped: Unpack[Grouped]
    ) -> tuple[Self, Self]: ...

    def histogram(
        self,
        bins: Bins = 10,
        range: Range = None,
        *,
        axis: Axis = None,
        keepdims: bool = False,
        segments: _native.Segments | None = None,
        weights: Operand | None = None,
        nodata: Nodata = None,
        mask: Operand | None = None,
        to_array: bool = False,
    ) -> Any:
        """As `numpy.histogram` of the values widened to float64.

        With `to_array` it gives the counts, as uint32, and the edges, and both stay on the device. So they do along
        `axis`, by `segments` and with `weights`: the bins are then a new last axis, of int64 or of weights as float64.
        """
        if axis is not None or segments is not None or weights is not None or keepdims:
            groups = self._counted(nodata, mask)._groups(axis, keepdims, segments, weights)
            amounts, edges = _native.histograms(groups, to_bins(bins, range))
            return self._weighed(amounts, weights), self._wrap(edges)
        if to_array:
            return tuple(map(self._wrap, self._counted(nodata, mask)._values.histogram(to_bins(bins, range))))
        return self._part(nodata, mask).histogram(bins, range)

    @overload
    def quantiles(
        self,
        q: npt.ArrayLike,
        axis: None = None,
        *,
        method: str | None = ...,
        weights: Operand | None = ...,
        to_array: Literal[False] = ...,
        **counted: Unpack[Counted],
    ) -> npt.NDArray[np.float64]: ...

    @overload
    def quantiles(
        self, q: npt.ArrayLike, axis: Axis = None, *, method: str | None = ..., **grouped: Unpack[Grouped]
    ) -> Self: ...

    def quantiles(
        self,
        q: npt.ArrayLike,
        axis: Axis = None,
        *,
        method: str | None = None,
        keepdims: bool = False,
        segments: _native.Segments | None = None,
        weights: Operand | None = None,
        nodata: Nodata = None,
        mask: Operand | None = None,
        to_array: bool = False,
    ) -> Any:
        """As `numpy.nanquantile` of the values widened to float64, from exact ranks.

        The method is "linear", or with `weights` "inverted_cdf". Along `axis`, by `segments`, with `keepdims` or with
        `to_array` they stay on the device, with the axes of `q` first, and are NaN where there is no value.
        """
        is_whole = axis is None and segments is None
        is_read = is_whole and not (to_array or keepdims)
        if is_read and weights is None:
            return self._part(nodata, mask).quantiles(q, "linear" if method is None else method)
        q, array = np.asarray(q, dtype=np.float64), self._counted(nodata, mask)
        if is_whole and weights is None:
            found = array._values.quantiles(q.ravel().tolist(), "linear" if method is None else method)
            return self._wrap(found.reshape(q.shape + (1,) * self.ndim * keepdims))
        array = array.astype("float64") if is_read else array
        found = _native.quantiles(array._groups(axis, keepdims, segments, weights), q.ravel().tolist(), method)
        result = self._weighed(found.reshape(q.shape + found.shape[1:]), weights)
        return result.filled(math.nan).numpy()[()] if is_read else result

    @overload
    def median(
        self,
        axis: None = None,
        *,
        weights: Operand | None = ...,
        to_array: Literal[False] = ...,
        **counted: Unpack[Counted],
    ) -> float: ...

    @overload
    def median(self, axis: Axis = None, **grouped: Unpack[Grouped]) -> Self: ...

    def median(
        self,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        segments: _native.Segments | None = None,
        weights: Operand | None = None,
        nodata: Nodata = None,
        mask: Operand | None = None,
        to_array: bool = False,
    ) -> Any:
        """The middle value, or the correctly rounded mean of the middle two. NaNs are skipped. See `quantiles`."""
        is_whole = axis is None and segments is None
        is_read = is_whole and not (to_array or keepdims)
        if is_read and weights is None:
            return self._real_number(self._part(nodata, mask).median())
        array = self._counted(nodata, mask)
        if is_whole and weights is None:
            return self._wrap(array._values.median().reshape((1,) * self.ndim * keepdims))
        array = array.astype("float64") if is_read else array
        result = self._weighed(_native.medians(array._groups(axis, keepdims, segments, weights)), weights)
        return self._real_number(result.filled(math.nan).item()) if is_read else result

    def mode(
        self,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        segments: _native.Segments | None = None,
        weights: Operand | None = None,
        nodata: Nodata = None,
        mask: Operand | None = None,
        to_array: bool = False,
    ) -> Mode:
        """The most frequent value, or with `weights` the heaviest. NaNs are skipped.

        Along `axis`, by `segments`, with `keepdims` or with `to_array`, the value and the count are arrays.
        """
        array = self._counted(nodata, mask)
        is_read = axis is None and segments is None and not (to_array or keepdims)
        if is_read and weights is None:
            return Mode(*array._values.mode())
        found = [
            self._weighed(each, weights) for each in _native.modes(array._groups(axis, keepdims, segments, weights))
        ]
        return Mode(*(each.item() if is_read else each for each in found))

    def bincount(self, *, nodata: Nodata = None, mask: Operand | None = None) -> _native.Histogram:
        """Counts each integer from 0 to the greatest value, as `numpy.bincount`."""
        return self._counted(nodata, mask)._values.bincount()

    def segmented_stats(
        self, segments: _native.Segments, *, nodata: Nodata = None, mask: Operand | None = None
    ) -> list[_native.WeightedSummary]:
        """The exact, weighted statistics of each segment of an array of one axis. NaNs are skipped."""
        return self._counted(nodata, mask)._values.segmented_stats(segments)

    def _real_number(self, value: float) -> float:
        return typed(value, self._values.dtype)  # type: ignore[no-any-return]

    def asum(self, *, exact: bool = False) -> Number:
        """The sum of the magnitudes."""
        return typed(*self._values.asum(exact))  # type: ignore[no-any-return]

    def nrm2(self, *, exact: bool = False) -> float:
        """The Euclidean norm of all elements, free of overflow and underflow."""
        return super().norm(exact=True) if exact else super().norm()  # type: ignore[misc, no-any-return]

    def matrix_norm(self, norm: MatrixNorm | Literal["fro"] | float = "frobenius", *, exact: bool = False) -> float:
        """The root of all squares, or the greatest sum of magnitudes in a column ("one") or a row ("infinity").

        NumPy's names for them, "fro", 1 and `math.inf`, work too.
        """
        return self._real_number(self._values.matrix_norm(NUMPYS_MATRIX_NORMS.get(norm, str(norm)), exact))

    def iamax(self) -> int:
        """The index of the first element of the greatest magnitude."""
        return typed(self._values.iamax(), "int64")  # type: ignore[no-any-return]

    def iamin(self) -> int:
        """The index of the first element of the least magnitude."""
        return typed(self._values.iamin(), "int64")  # type: ignore[no-any-return]
