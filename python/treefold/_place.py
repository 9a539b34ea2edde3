"""Where the pixels of an array lie: transforms, coordinate systems, and even grids from coordinates."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

Transform: TypeAlias = tuple[float, ...]
"""Six numbers in GDAL's order."""
Floats: TypeAlias = npt.NDArray[np.float64]

IDENTITY: Transform = (0, 1, 0, 0, 0, 1)
UNEVENNESS = 2e-3
"""How far a coordinate may lie from an even grid, in pixels, beyond the rounding of its type. Short decimals do."""


class Place(NamedTuple):
    transform: Transform | None = None
    crs: str | None = None
    slack: tuple[float, float] = (0, 0)
    """How far x and y may be off, where the transform comes from rounded coordinates."""
    fault: str | None = None
    """Why the coordinates give no transform."""
    coordinates: bytes = b""
    """With a fault, what tells these coordinates from others."""


def to_crs(crs: Any) -> str | None:
    if crs is None or isinstance(crs, str):
        return crs
    if isinstance(crs, int | np.integer):
        return f"EPSG:{crs}"
    if not hasattr(crs, "to_wkt"):
        raise TypeError(f"a CRS is an EPSG code, text, or a CRS of pyproj or rasterio, not {type(crs).__name__}")
    # A code, or an older WKT, can lose a datum's shift. An empty CRS of rasterio names no system.
    return str(crs.to_wkt(version="WKT2_2019")) if crs else None


def to_transform(transform: Any) -> Transform | None:
    if transform is None:
        return None
    is_affine = hasattr(transform, "to_gdal")
    numbers = tuple(map(float, transform.to_gdal() if is_affine else transform))
    if len(numbers) != 6 and numbers[6:] != (0, 0, 1):
        raise ValueError(f"a transform is an Affine or GDAL's six numbers, not {len(numbers)} numbers")
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"the transform {numbers} is not finite")
    a, b, c, d, e, f = numbers[:6]
    if len(numbers) == 9 or (not is_affine and _is_plainly_affine(numbers)):
        numbers = (c, a, b, f, d, e)
    if numbers[1] * numbers[5] == numbers[2] * numbers[4]:
        raise ValueError(f"the transform {(a, b, c, d, e, f)} gives pixels no area")
    return numbers


def _is_plainly_affine(numbers: Transform) -> bool:
    """Read in the wrong order, an origin becomes a side of the pixels, which makes needles of them."""
    a, b, c, d, e, f = numbers
    return b == d == 0 != a * e or bool(np.linalg.cond([[b, c], [e, f]]) > 10 * np.linalg.cond([[a, b], [d, e]]))


def moved(transform: Transform, column: int, row: int) -> Transform:
    """The same grid with its origin at another pixel."""
    x, x_by_column, x_by_row, y, y_by_column, y_by_row = transform
    x, y = x + column * x_by_column + row * x_by_row, y + column * y_by_column + row * y_by_row
    return x, x_by_column, x_by_row, y, y_by_column, y_by_row


class Axis(NamedTuple):
    """Even pixels along x or y."""

    edge: float
    step: float
    slack: float = 0

    def error(self, centres: Floats) -> float:
        return float(np.abs(self.edge + (np.arange(centres.size) + 0.5) * self.step - centres).max())

    def reversed(self, count: int) -> Axis:
        return Axis(self.edge + count * self.step, -self.step, self.slack)

    def snapped(self, count: int, other: Axis) -> Axis:
        """With the edge of `other` and a whole multiple or part of its step, if only rounding speaks against it."""
        ratio = self.step / other.step
        step = other.step * round(ratio) if ratio >= 1 else other.step / round(1 / ratio)
        shift = other.edge - self.edge
        fits = max(abs(shift), abs(shift + count * (step - self.step))) <= self.slack + other.slack
        return Axis(other.edge, step) if fits else self


def axes(place: Place) -> tuple[Axis, Axis] | None:
    """Those of x and y, unless the grid is rotated or has no place."""
    if place.transform is None or place.transform[2] or place.transform[4]:
        return None
    x, across, _, y, _, down = place.transform
    return Axis(x, across, place.slack[0]), Axis(y, down, place.slack[1])


def on_axes(x: Axis, y: Axis, crs: str | None) -> Place:
    return Place((x.edge, x.step, 0, y.edge, 0, y.step), crs, (x.slack, y.slack))


def even_axis(
    coordinates: npt.NDArray[Any], stored: Axis | None, *, is_x: bool, is_longitude: bool
) -> tuple[Axis, npt.NDArray[np.intp] | None] | None:
    """The pixels that have these centres, and the order that sorts them if they need it. None if they are uneven."""
    centres = coordinates.astype(np.float64)
    if not (centres.size and np.isfinite(centres).all()):
        return None
    # Coordinates that were widened from float32 are no better than it.
    was_narrow = np.array_equal(centres.astype(np.float32), centres)
    largest = np.abs(centres).max()
    rounding = float(np.spacing(np.float32(largest)) if was_narrow else 8 * np.spacing(largest))

    steps = np.diff(centres)
    is_sorted = (steps > 0).all() or (steps < 0).all()
    attempts = [(centres, None if is_sorted else np.argsort(centres if is_x else -centres))]
    if is_x and largest <= 360 and steps.size:
        # Longitudes on both sides of 180° or of 0° are even once the western ones follow the eastern ones.
        ascending = np.sort(centres)
        joined = np.where(centres <= ascending[np.diff(ascending).argmax()], centres + 360, centres)
        joined -= 360 * (joined.max() > 360)
        attempts.append((joined, None if (np.diff(joined) > 0).all() else np.argsort(joined)))
        # Any two columns are even, so they are neighbours the short way round.
        if is_longitude and steps.size == 1 and 180 < abs(steps[0]) < 360:
            attempts.reverse()
    for values, order in attempts:
        if axis := _fitted(values if order is None else values[order], rounding, stored):
            return axis, order
    return None


def _fitted(centres: Floats, rounding: float, stored: Axis | None) -> Axis | None:
    first, spans = float(centres[0]), centres.size - 1
    if not spans:
        return stored and Axis(first - stored.step / 2, stored.step, rounding)
    step = float(centres[-1] - first) / spans
    error = Axis(first - step / 2, step).error(centres)
    if not error < min(2 * rounding + UNEVENNESS * abs(step), abs(step) / 4):
        return None

    # Rounding has blurred the grid that was meant. That is the stored one, or one of round numbers, if they fit.
    blur = min(max(rounding, error), abs(step) / 8)
    round_step = _simplest(step, blur / spans)
    edge = first - round_step / 2
    meant = [_on_lattice(first, Axis(0, round_step)), _on_lattice(first, Axis(round_step / 2, round_step))]
    meant = [*([_on_lattice(first, stored)] if stored else []), *meant, Axis(_simplest(edge, blur), round_step)]
    found = next((axis for axis in meant if axis.error(centres) <= blur), Axis(first - step / 2, step))
    return found._replace(slack=min(3 * blur, abs(step) / 4))


def _on_lattice(first: float, lattice: Axis) -> Axis:
    """The pixels of `lattice`, from the one nearest to the centre `first`."""
    return Axis(lattice.edge + round((first - lattice.edge) / lattice.step - 0.5) * lattice.step, lattice.step)


def _simplest(value: float, error: float) -> float:
    """A fraction with a small denominator within `error` of `value`."""
    fractions = (float(Fraction(value).limit_denominator(1 << bits)) for bits in range(24))
    return next((near for near in fractions if abs(near - value) <= error), value)
