"""A raster as the package holds it, whatever it was given as."""

from __future__ import annotations

import dataclasses
import math
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._host import Number, as_bytes, split_mask
from ._place import Place

Fill = Number | tuple[Number, Number]
"""A value, which matches as a file's nodata does, or the two ends of an inclusive range."""


class RasterWarning(UserWarning):
    """Something was assumed, repaired or found empty."""


RasterWarning.__module__ = "treefold.raster"


def warn(messages: Iterable[str]) -> None:
    """Each message once, at the line that called into the package."""
    for message in dict.fromkeys(messages):
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "treefold":
            frame, level = frame.f_back, level + 1
        warnings.warn(message, RasterWarning, stacklevel=level)


class Loaded(NamedTuple):
    """Pixels in memory."""

    values: npt.NDArray[Any]
    valid: npt.NDArray[np.bool_] | None


@dataclasses.dataclass(repr=False, eq=False)
class Raster:
    """A file or an array, with nothing read yet that need not be. It can be pickled."""

    name: str = "array"
    path: str | None = None
    """That of a file, which knows its own scalings and place. It may hold secrets, and is never shown."""
    tiles: tuple[str, ...] = ()
    """For a mosaic, all its paths or patterns, of which `path` is the first."""
    values: Any = None
    """An array of NumPy, masked or not, or of Dask, with rows and columns last."""
    valid: Any = None
    """Which values count, apart from their own mask."""
    bands: tuple[int, ...] = ()
    """Those that were chosen, from 1. None stand for all."""
    skipped: int = 0
    """The number of bands before the first of `values`."""
    fills: tuple[Fill, ...] = ()
    scalings: tuple[tuple[float, float], ...] = ()
    """A scale and an offset for each band of `values`, or one pair for all."""
    may_be_scaled: bool = False
    """Whether `values` are floats that arithmetic may have scaled already, as it keeps the attributes."""
    place: Place = dataclasses.field(default_factory=Place)
    has_bands: bool = False
    """Whether the first of three axes is known to be bands, and not dates or the like."""
    dates: Any = None
    """Otherwise its coordinates, if it has any."""
    plane: tuple[Hashable, ...] = ()
    """The names of the last two axes, if they have any."""
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<raster {self.name}>"

    def replace(self, **changes: Any) -> Raster:
        return dataclasses.replace(self, **changes)

    def viewed(self, view: Callable[[Any], Any]) -> Raster:
        return self.replace(values=view(self.values), valid=None if self.valid is None else view(self.valid))

    def chunk(self, values: Any, first_band: int) -> Raster:
        """With some of its values in place of all, which start at `first_band`, from 0."""
        scalings = self.scalings[first_band : first_band + len(values)] if len(self.scalings) > 1 else self.scalings
        return self.replace(values=values, scalings=scalings, bands=(), skipped=0)

    def ready_for_check(self) -> Raster:
        """So that `check_stored` and `opened` do not both compute its chunks."""
        return self.replace(values=self.values.compute()) if self.may_be_scaled and self.is_chunked else self

    @property
    def is_chunked(self) -> bool:
        return hasattr(self.values, "dask")

    @property
    def positions(self) -> list[int]:
        """The chosen bands, as those of `opened` are numbered."""
        return [band - self.skipped for band in self.bands]

    def _matching(self, fill: Number) -> _native.Raster:
        """One pixel, by which the native half tells what a fill value matches."""
        pixel = np.zeros(1, self.values.dtype)
        return _native.Raster.of_array(self.name, (pixel.dtype.name, (1, 1, 1), as_bytes(pixel), None), fill)

    def ranges(self, fills: Iterable[Fill]) -> list[tuple[Number, Number]]:
        """The values of the array that `fills` stand for."""
        found = [[fill] if isinstance(fill, tuple) else self._matching(fill).nodata_ranges() for fill in fills]
        return [each for ranges in found for each in ranges]

    def warnings(self) -> list[str]:
        """Those that are known without reading: a file gives its own when it is opened."""
        values = [fill for fill in self.fills if self.path is None and not isinstance(fill, tuple)]
        return [*self.notes, *(message for fill in values for message in self._matching(fill).warnings())]

    def loaded(self, hidden: Iterable[tuple[Number, Number]]) -> Loaded:
        """The array, of which the values in the `hidden` ranges do not count."""
        values, valid = split_mask(self.values.compute() if self.is_chunked else self.values)
        if self.valid is not None:
            valid = self.valid if valid is None else valid & self.valid
        for low, high in hidden:
            # Mostly no value reaches the range, and then no mask is made.
            if values.size and (
                np.fmax.reduce(values, None) >= low if low > 0 else np.fmin.reduce(values, None) <= high
            ):
                outside = ~((values >= low) & (values <= high))
                valid = outside if valid is None else valid & outside
        return Loaded(values, valid)

    def check_stored(self) -> None:
        """For scalings that apply unasked. Whole numbers are stored ones; fractions may be those or physical."""
        if self.may_be_scaled and (np.floor(self.values) < self.values).any():
            raise ValueError(
                f"{self.name}: its values have fractions, so the scale and offset in its attributes may have been "
                "applied already; apply them if not, and drop them from its attrs"
            )

    def opened(self) -> _native.Raster:
        if any(isinstance(fill, tuple) for fill in self.fills):
            raise ValueError("a range of nodata is only for stats, histogram, quantiles and median of stored values")
        nodata: Any = self.fills[0] if self.fills else None
        if self.tiles:
            return _native.Raster.of_tiles(self.tiles, nodata)
        if self.path is not None:
            return _native.Raster.of_file(self.path, nodata)
        values, valid = self.loaded(self.ranges(self.fills[1:]))
        if values.dtype == bool and values.view(np.uint8).max(initial=0) > 1:
            values = values.view(np.uint8) != 0
        rows, columns = (1, 1, *values.shape)[-2:]
        shape = (math.prod(values.shape[:-2]), rows, columns)
        samples = (values.dtype.name, shape, as_bytes(values), None if valid is None else as_bytes(valid))
        scalings = self.scalings * shape[0] if len(self.scalings) == 1 else self.scalings
        return _native.Raster.of_array(self.name, samples, nodata, scalings, self.place.transform, self.place.crs)


def shape_error(name: str, shape: tuple[int, ...]) -> ValueError:
    return ValueError(f"{name}: a raster is rows by columns, or bands by rows by columns, not of shape {shape}")


def band_span(name: str, shape: tuple[int, ...], bands: tuple[int, ...]) -> slice:
    """The part of the first of three axes that holds the chosen bands."""
    if len(shape) > 3:
        raise shape_error(name, shape)
    count = shape[0] if len(shape) == 3 else 1
    if missing := [band for band in bands if not 1 <= band <= count]:
        raise ValueError(f"{name}: there is no band {missing[0]}; bands run from 1 to {count}")
    return slice(min(bands, default=1) - 1, max(bands, default=count))
