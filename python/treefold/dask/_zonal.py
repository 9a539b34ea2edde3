"""Zonal statistics of many rasters, or of one in chunks."""

import dataclasses
import functools
import math
import operator
import threading
import uuid
from collections.abc import Sequence
from typing import Any, Unpack

import dask.array
import numpy as np
from dask.delayed import Delayed

from .. import _native
from .._default import default_context
from .._place import IDENTITY, Place, moved
from .._raster import Raster, warn
from .._selection import Selection, SourceOptions, each_raster, fitted_together, given_place, select
from .._zonal import DEFAULT_STATISTICS, Pixels, Record, Zonal, statistic_names, to_weights
from .._zones import Polygons, to_zones
from ._tree import chunks_of, merged, shared, task, warn_from_task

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
    """A job on a raster whose values, weights and labels come in chunks. The rasters here lack their values."""

    job: Zonal
    zones: Polygons | Raster
    raster: Raster
    shape: tuple[int, int]
    unscale: bool
    warned: list[str]
    """What was said when the graph was built."""
    graph: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def at(self, corner: Sequence[int], chunk: Any, weights: Any, labels: Any) -> tuple[Zonal, Selection, Any]:
        """The job, values and zones of the chunks whose first band, row and column are `corner`."""
        band, row, column = corner

        def part(raster: Raster, values: Any, first_band: int = 0) -> Raster:
            transform = raster.place.transform or (None if self.raster.place.transform else IDENTITY)
            place = Place(transform and moved(transform, column, row), raster.place.crs)
            return raster.chunk(values, first_band).replace(place=place)

        job = dataclasses.replace(self.job, threads=1, weights=self.job.weights and part(self.job.weights, weights))
        values = Selection({"": part(self.raster, chunk, band)}, [], None, self.unscale, None, [], needs_place=True)
        if isinstance(self.zones, Raster):
            return job, values, part(self.zones, labels)
        with _placing:
            return job, values, _placed(self.zones, self.shape, self.raster.place, self.graph)


def _partial(chunked: _Chunked, corner: Sequence[int], *chunks: Any) -> _native.ZonalPartial:
    job, values, zones = chunked.at(corner, *chunks)
    return job.partial(default_context(), values, zones)


def _merge(first: _native.ZonalPartial, second: _native.ZonalPartial) -> _native.ZonalPartial:
    return first.merge(second)


def _records(
    chunked: _Chunked, partials: dict[int, _native.ZonalPartial], bands: list[int], dtypes: list[Any]
) -> list[Record]:
    """`partials` are by the position of their first band. `dtypes` are those of the values, weights and labels."""
    records, messages = [], []
    for (first, partial), end in zip(partials.items(), [*list(partials)[1:], len(bands)], strict=True):
        pixels = [np.zeros((count, 1, 1), dtype) for count, dtype in zip((end - first, 1, 1), dtypes, strict=True)]
        job, values, zones = chunked.at((first, 0, 0), *pixels)
        rows, said = job.rows_of(partial, values, zones, bands[first:end])
        records += [row.record() for row in rows]
        messages += said
    warn_from_task(message for message in messages if message not in chunked.warned)
    return records


def _chunked_alike(companion: Raster, array: dask.array.Array) -> tuple[Raster, dask.array.Array]:
    """Weights or labels without their values, and those in the chunks of `array`."""
    if companion.values.shape[-2:] != array.shape[1:]:
        raise ValueError(
            f"{companion.name}: the weights or labels of a chunked array have its shape {array.shape[1:]}, not "
            f"{companion.values.shape[-2:]}; treefold.raster.zonal takes other resolutions"
        )
    values = companion.values if companion.values.ndim == 3 else companion.values[None]
    if companion.valid is not None:
        values = np.ma.masked_array(values, ~companion.valid)
    values = values if companion.is_chunked else dask.array.from_array(values, (-1, *array.chunks[1:]), asarray=False)
    return companion.replace(values=None, valid=None), values.rechunk((-1, *array.chunks[1:]))


def _by_chunks(job: Zonal, values: Selection, zones: Polygons | Raster) -> Delayed:
    if values.exprs or values.bbox is not None or values.resamplings:
        raise ValueError("a chunked array takes no expr, bbox or resample; treefold.raster.zonal does")
    [raster] = values.inputs.values()
    if any(math.isnan(length) for length in raster.values.shape):
        raise ValueError("the sizes of the chunks are unknown; compute_chunk_sizes finds them")
    companions = [each for each in (job.weights, zones) if isinstance(each, Raster)]
    if files := [each.name for each in companions if each.path is not None]:
        raise ValueError(f"{files[0]}: for a chunked array, open it as one too, as rioxarray.open_rasterio does")
    raster, *companions = fitted_together([raster, *companions], needs_place=True)
    messages = [message for each in (raster, *companions) for message in each.warnings()]
    if raster.place.transform is None and isinstance(zones, Polygons):
        messages.append(f"{raster.name} is not georeferenced, so x and y are columns and rows")
    warn(messages)

    array = raster.values if raster.values.ndim == 3 else raster.values[None]
    bands, indices = list(raster.bands or range(1, len(array) + 1)), [position - 1 for position in raster.positions]
    if len(bands) > 1 and indices:
        array = array[indices]
        if len(raster.scalings) > 1:
            raster = raster.replace(scalings=tuple(raster.scalings[index] for index in indices))
    array = array.rechunk(tuple(tuple(filter(None, sizes)) or sizes for sizes in array.chunks))

    weights = labels = None
    if job.weights is not None:
        bare, weights = _chunked_alike(companions[0], array)
        job = dataclasses.replace(job, weights=bare)
    if isinstance(zones, Raster):
        zones, labels = _chunked_alike(companions[-1], array)
    chunked = shared(_Chunked(job, zones, raster.replace(values=None), array.shape[1:], values.unscale, messages))
    beside = [{} if each is None else {at[1:]: chunk for chunk, at in chunks_of(each)} for each in (weights, labels)]
    parts: dict[int, list[Delayed]] = {}
    for chunk, corner in chunks_of(array):
        alike = (chunks.get(corner[1:]) for chunks in beside)
        parts.setdefault(corner[0], []).append(task(_partial, chunked, corner, chunk, *alike))
    partials = {first: merged(each, _merge) for first, each in parts.items()}
    dtypes = [None if each is None else each.dtype for each in (array, weights, labels)]
    return task(_records, chunked, partials, bands, dtypes)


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

    A chunked array gives the same bits as in one piece. Its weights and labels are arrays of its shape, and it takes no
    `expr` or `bbox`.
    """
    place = given_place(options)
    job = Zonal(statistic_names(stats, weights is not None), pixels, ddof, None, to_weights(weights, place))
    given = to_zones(zones, layer, zones_crs, place)
    companions = [each for each in (job.weights, given) if isinstance(each, Raster)]
    shared_job, shared_zones, parts = shared(job), shared(given), []
    for each in each_raster(x, options):
        values = select(each, options, placed=True, companions=companions)
        if any(raster.is_chunked for raster in values.inputs.values()):
            parts.append(_by_chunks(job, values, given))
        else:
            parts.append(task(_in_one_piece, shared_job, shared(values), shared_zones))
    return merged(parts, operator.add)
