"""Zonal statistics of many files, or of a raster in chunks."""

import functools
import itertools
import math
import operator
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array
import numpy as np
from dask.delayed import Delayed, delayed

from .. import _native, raster
from .._context import default_context
from .._geo import Georeference, ZoneSet, band_list, bands_of, georeference, is_path, zone_set
from .._host import Number
from ..raster import DEFAULT_STATISTICS, Pixels, RasterWarning, Record
from ._tree import merged, task

MOMENTS = ["count", "sum", "variance", "min", "max"]
OF_CLASSES = ("fractions", "majority", "minority", "variety")


class _Totals(NamedTuple):
    """What some chunks hold of one zone in one band."""

    area: float
    total: float
    scatter: float
    """The sum of squared deviations from the mean."""
    least: Number
    greatest: Number
    classes: dict[Number, float]

    def merge(self, other: "_Totals") -> "_Totals":
        area = self.area + other.area
        step = other.total / other.area - self.total / self.area
        scatter = self.scatter + other.scatter + step * step * self.area * other.area / area
        classes = {key: self.classes.get(key, 0) + other.classes.get(key, 0) for key in self.classes | other.classes}
        least, greatest = min(self.least, other.least), max(self.greatest, other.greatest)
        return _Totals(area, self.total + other.total, scatter, least, greatest, classes)

    def figures(self, ddof: int) -> Record:
        variance = self.scatter / (self.area - ddof) if self.area > ddof else None
        classes = dict(sorted(self.classes.items()))
        return {
            "count": self.area,
            "sum": self.total,
            "mean": self.total / self.area,
            "variance": variance,
            "std": None if variance is None else math.sqrt(variance),
            "min": self.least,
            "max": self.greatest,
            "fractions": {key: area / self.area for key, area in classes.items()},
            "majority": max(classes, key=classes.__getitem__, default=None),
            "minority": min(classes, key=classes.__getitem__, default=None),
            "variety": len(classes),
        }


EMPTY: Record = dict.fromkeys([*MOMENTS, *OF_CLASSES, "mean", "std"]) | {"count": 0.0, "sum": 0.0, "variety": 0}
Partial = dict[tuple[int, int], _Totals]
"""By band and zone, for the zones that have pixels."""


@functools.lru_cache(maxsize=2)
def _opened(zones: ZoneSet, _graph: str) -> _native.Zones:
    """A worker reads the zones once for all its chunks of one graph."""
    return zones.open()


class _Job(NamedTuple):
    place: Georeference
    names: list[str]
    pixels: str
    ddof: int
    graph: str

    def rows(
        self, chunk: Any, zones: ZoneSet, row: int, column: int
    ) -> tuple[list[tuple[Record, Record, Record]], list[str]]:
        x, x_by_column, x_by_row, y, y_by_column, y_by_row = self.place.transform or (0, 1, 0, 0, 0, 1)
        corner = (x + column * x_by_column + row * x_by_row, y + column * y_by_column + row * y_by_row)
        options = raster.SourceOptions(
            transform=(corner[0], x_by_column, x_by_row, corner[1], y_by_column, y_by_row), crs=self.place.crs
        )
        if self.place.nodata is not None:
            options["nodata"] = self.place.nodata
        wanted = MOMENTS + ["fractions"] * any(name in OF_CLASSES for name in self.names)
        source = raster._source(chunk, options)
        return raster._zonal(default_context(), source, _opened(zones, self.graph), None, (wanted, self.pixels, 0, 1))

    def partial(self, chunk: Any, zones: ZoneSet, band: int, row: int, column: int) -> Partial:
        totals = {}
        for label, _, figures in self.rows(chunk, zones, row, column)[0] if chunk.size else []:
            if area := figures["count"]:
                classes = {key: share * area for key, share in figures.get("fractions", {}).items()}
                moments = (area, figures["sum"], figures["variance"] * area, figures["min"], figures["max"])
                totals[band + label["band"] - 1, label["zone"]] = _Totals(*moments, classes)
        return totals

    def records(self, totals: Partial, zones: ZoneSet, bands: list[int]) -> list[Record]:
        # One pixel is enough to learn the zones' attributes, and what was assumed about them.
        rows, messages = self.rows(np.zeros((1, 1)), zones, 0, 0)
        messages = [message for message in messages if not message.startswith("no zone")]
        for message in messages if totals else [*messages, "no zone holds a pixel that counts"]:
            warnings.warn(message, RasterWarning, stacklevel=1)
        records = []
        for (index, band), (label, properties, _) in itertools.product(enumerate(bands), rows):
            found = totals.get((index, label["zone"]))
            figures = EMPTY if found is None else found.figures(self.ddof)
            records.append(
                raster._record(label | {"band": band}, properties, {name: figures[name] for name in self.names})
            )
        return records


def _merge(first: Partial, second: Partial) -> Partial:
    return first | {key: first[key].merge(totals) if key in first else totals for key, totals in second.items()}


def _of_file(path: str, zones: ZoneSet, names: list[str], options: dict[str, Any]) -> list[Record]:
    return raster.zonal(path, zones, names, **options)


def zonal(
    x: Any,
    zones: Any,
    stats: str | Sequence[str] = DEFAULT_STATISTICS,
    *,
    pixels: Pixels = "fraction",
    ddof: int = 0,
    band: int | Sequence[int] | None = None,
    nodata: Number | None = None,
    transform: Any = None,
    crs: Any = None,
    layer: str | None = None,
    zones_crs: Any = None,
) -> Delayed:
    """The records of `treefold.raster.zonal`, for each file of a list, or for a Dask array or DataArray.

    An array is summarised chunk by chunk. Its zones are polygons, its figures are merged in float64, and it has no
    percentiles, which cannot be merged.
    """
    names, shared_zones = raster._names(stats), delayed(zone_set(zones, layer, zones_crs), traverse=False)
    if is_path(x) or isinstance(x, list | tuple):
        given = {"pixels": pixels, "ddof": ddof, "band": band, "nodata": nodata, "transform": transform, "crs": crs}
        options = {key: value for key, value in given.items() if value is not None}
        return merged(
            [task(_of_file, path, shared_zones, names, options) for path in ([x] if is_path(x) else x)], operator.add
        )
    if unmergeable := [name for name in names if name not in EMPTY]:
        raise ValueError(
            f"{', '.join(unmergeable)} cannot be merged over chunks; those that can are {', '.join(EMPTY)}"
        )
    if is_path(zones) and str(zones).lower().endswith((".tif", ".tiff")):
        raise ValueError("the zones of a chunked array are polygons, not a raster of labels")

    array = dask.array.asanyarray(bands_of(x))
    bands = band_list(band) or list(range(1, array.shape[0] + 1))
    if not all(1 <= number <= array.shape[0] for number in bands):
        raise ValueError(f"the raster has bands 1 to {array.shape[0]}, not {bands}")
    array = array if band is None else array[[number - 1 for number in bands]]
    job = _Job(georeference(x, transform, crs, nodata), names, pixels, ddof, shared_zones.key)
    corners = itertools.product(*([0, *itertools.accumulate(sizes)][:-1] for sizes in array.chunks))
    chunks = zip(array.to_delayed().ravel(), corners, strict=True)
    totals = merged([task(job.partial, chunk, shared_zones, *corner) for chunk, corner in chunks], _merge)
    return task(job.records, totals, shared_zones, bands)
