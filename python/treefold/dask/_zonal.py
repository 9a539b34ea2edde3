"""Zonal statistics of many rasters, or of one in chunks."""

import dataclasses
import functools
import math
import operator
import threading
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from dask.delayed import Delayed

from .. import _native
from .._default import default_context
from .._host import Number
from .._input import is_raster_list
from .._place import IDENTITY, Place, moved
from .._raster import Raster, warn
from .._selection import Selection, SourceOptions, check_raster, given_place, select
from .._zonal import DEFAULT_STATISTICS, Pixels, Record, Row, Zonal, statistic_names, to_weights
from .._zones import Polygons, to_zones
from ._tree import chunks_of, merged, shared, task, warn_from_task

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


_placing = threading.Lock()


@functools.lru_cache(maxsize=2)
def _placed(zones: Polygons, shape: tuple[int, int], place: Place, _graph: str) -> _native.Zones:
    """A worker reads the zones, and places them on the whole raster, once for all its chunks of one graph."""
    opened = zones.open()
    if place.transform is None:
        # Chunks need a transform for their offsets, which would hide that zones in a named system have no place here.
        opened.placed_on(shape, None, place.crs)
    return opened.placed_on(shape, place.transform or IDENTITY, place.crs)


@dataclasses.dataclass(repr=False)
class _Chunked:
    """A job on a raster whose values come in chunks."""

    job: Zonal
    zones: Polygons
    raster: Raster
    """Without its values."""
    shape: tuple[int, int]
    unscale: bool
    graph: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def rows(self, chunk: Any, band: int, row: int, column: int) -> tuple[list[Row], list[str]]:
        place = self.raster.place
        with _placing:
            zones = _placed(self.zones, self.shape, place, self.graph)
        window = Place(moved(place.transform or IDENTITY, column, row), place.crs)
        raster = self.raster.chunk(chunk, band).replace(place=window)
        wanted = MOMENTS + ["fractions"] * any(name in OF_CLASSES for name in self.job.names)
        values = Selection({"": raster}, None, None, self.unscale, None, [], needs_place=True)
        return Zonal(wanted, self.job.pixels, 0, 1).rows(default_context(), values, zones)


def _partial(chunked: _Chunked, chunk: Any, band: int, row: int, column: int) -> Partial:
    totals = {}
    for label, _, figures in chunked.rows(chunk, band, row, column)[0] if chunk.size else []:
        if area := figures["count"]:
            classes = {key: share * area for key, share in figures.get("fractions", {}).items()}
            moments = (area, figures["sum"], figures["variance"] * area, figures["min"], figures["max"])
            totals[band + label["band"] - 1, label["zone"]] = _Totals(*moments, classes)
    return totals


def _records(chunked: _Chunked, totals: Partial, bands: list[int], dtype: np.dtype[Any]) -> list[Record]:
    # One pixel of each band is enough to learn the labels and attributes, and what was assumed about the zones.
    rows, messages = chunked.rows(np.zeros((len(bands), 1, 1), dtype), 0, 0, 0)
    known = chunked.raster.replace(values=np.zeros(1, dtype)).warnings()
    messages = [message for message in messages if not message.startswith("no zone holds") and message not in known]
    if not any(message.startswith("no zone") for message in messages):
        filled = {index for index, _ in totals}
        empty = (band for index, band in enumerate(bands) if index not in filled)
        messages += [f"no zone holds a pixel that counts in band {band} of {chunked.raster.name}" for band in empty]
    warn_from_task(messages)
    records = []
    for label, properties, _ in rows:
        found = totals.get((label["band"] - 1, label["zone"]))
        figures = EMPTY if found is None else found.figures(chunked.job.ddof)
        wanted = {name: figures[name] for name in chunked.job.names}
        records.append(Row(label | {"band": bands[label["band"] - 1]}, properties, wanted).record())
    return records


def _merge(first: Partial, second: Partial) -> Partial:
    return first | {key: first[key].merge(totals) if key in first else totals for key, totals in second.items()}


def _by_chunks(job: Zonal, values: Selection, zones: Polygons | Raster) -> Delayed:
    if unmergeable := [name for name in job.names if name not in EMPTY]:
        raise ValueError(
            f"{', '.join(unmergeable)} cannot be merged over chunks; those that can are {', '.join(EMPTY)}"
        )
    if isinstance(zones, Raster):
        raise ValueError("the zones of a chunked array are polygons, not a raster of labels")
    if job.weights or values.expr or values.bbox is not None or values.resamplings:
        raise ValueError("a chunked array takes no weights, expr, bbox or resample; treefold.raster.zonal does")
    [raster] = values.inputs.values()
    check_raster(raster, needs_place=True)
    messages = raster.warnings()
    if raster.place.transform is None:
        messages.append(f"{raster.name} is not georeferenced, so x and y are columns and rows")
    warn(messages)

    array = raster.values if raster.values.ndim == 3 else raster.values[None]
    if any(math.isnan(length) for length in array.shape):
        raise ValueError("the sizes of the chunks are unknown; compute_chunk_sizes finds them")
    bands, indices = list(raster.bands or range(1, len(array) + 1)), [position - 1 for position in raster.positions]
    if len(bands) > 1 and indices:
        array = array[indices]
        if len(raster.scalings) > 1:
            raster = raster.replace(scalings=tuple(raster.scalings[index] for index in indices))
    chunked = shared(_Chunked(job, zones, raster.replace(values=None), array.shape[1:], values.unscale))
    totals = merged([task(_partial, chunked, chunk, *corner) for chunk, corner in chunks_of(array)], _merge)
    return task(_records, chunked, totals, bands, array.dtype)


def _in_one_piece(job: Zonal, values: Selection, zones: Polygons | Raster) -> list[Record]:
    rows, messages = job.rows(default_context(), values, zones if isinstance(zones, Raster) else zones.open())
    warn_from_task(messages)
    return [row.record() for row in rows]


def zonal(
    x: Any,
    zones: Any,
    stats: str | Sequence[str] = DEFAULT_STATISTICS,
    *,
    pixels: Pixels = "fraction",
    weights: Any = None,
    ddof: int = 0,
    layer: str | None = None,
    zones_crs: Any = None,
    **options: Unpack[SourceOptions],
) -> Delayed:
    """The records of `treefold.raster.zonal`, from a task for each raster of a list, or for each chunk of an array.

    The zones of a chunked array are polygons, and its figures are merged in float64. It has no percentiles, which
    cannot be merged, and takes no `weights`, `expr` or `bbox`.
    """
    place = given_place(options)
    job = Zonal(statistic_names(stats, weights is not None), pixels, ddof, None, to_weights(weights, place))
    given = to_zones(zones, layer, zones_crs, place)
    companions = [each for each in (job.weights, given) if isinstance(each, Raster)]
    shared_job, shared_zones, parts = shared(job), shared(given), []
    for each in x if is_raster_list(x) else [x]:
        values = select(each, options, for_zones=True, companions=companions)
        if any(raster.is_chunked for raster in values.inputs.values()):
            parts.append(_by_chunks(job, values, given))
        else:
            parts.append(task(_in_one_piece, shared_job, shared(values), shared_zones))
    return merged(parts, operator.add)
