"""The one way in: any data as a `Raster`."""

from __future__ import annotations

import operator
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._data_array import of_data_array
from ._host import Nodata, plain, to_mask, to_numpy
from ._place import IDENTITY, Place, to_crs
from ._raster import Raster, band_span

Bands: TypeAlias = int | Sequence[int] | None
NOWHERE = Place()


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_file(data: Any) -> bool:
    """Whether it is a path, a URL or an open dataset of rasterio."""
    return is_path(data) or hasattr(data, "read_masks")


def is_raster_list(data: Any) -> bool:
    """Nested lists of numbers are one array."""
    return isinstance(data, list | tuple) and all(is_file(each) or getattr(each, "ndim", 0) > 0 for each in data)


def to_raster(
    data: Any,
    *,
    band: Bands = None,
    nodata: Nodata = None,
    mask: Any = None,
    place: Place | None = None,
    fallback: Place = NOWHERE,
) -> Raster:
    """A path, a URL, an open dataset of rasterio, a DataArray, or an array of NumPy or Dask.

    Without `place` the caller needs none, and coordinates are not looked at. With it, its parts replace those of an
    array, and the parts of `fallback` stand in for what is still missing. A file keeps its own place.
    """
    bands = () if band is None else tuple(map(operator.index, np.atleast_1d(band)))
    if is_file(data):
        if mask is not None:
            raise ValueError("mask is for arrays; a file has its own")
        raster = _of_path(data, bands) if is_path(data) else _of_dataset(data, bands, nodata is None)
    elif hasattr(data, "dims") and hasattr(data, "encoding"):
        raster = of_data_array(data, bands, mask, place, fallback)
    else:
        given = place or NOWHERE
        raster = _of_array(data, bands, mask)
        raster.place = Place(given.transform or fallback.transform, given.crs or fallback.crs)
    if nodata is not None:
        raster.fills = (plain(nodata),)
    return raster


def to_summarised(data: Any, band: int | None, nodata: Nodata, mask: Any = None) -> Raster:
    """What a call that gives one summary reads. Without `band`, that is band 1 of a file and all of an array."""
    band = 1 if band is None and is_file(data) else band
    return to_raster(data, band=None if band is None else operator.index(band), nodata=nodata, mask=mask)


def _of_path(path: Any, bands: tuple[int, ...]) -> Raster:
    if negative := [band for band in bands if band < 0]:
        raise ValueError(f"there is no band {negative[0]}; bands run from 1")
    path = os.fspath(path)
    return Raster(_native.Raster.name_of(path), path, bands=bands)


def _of_array(data: Any, bands: tuple[int, ...], mask: Any) -> Raster:
    raster = Raster(values=data if hasattr(data, "dask") else to_numpy(data), bands=bands)
    if mask is not None:
        raster.valid = np.broadcast_to(to_mask(mask), raster.values.shape)
    if not bands:
        return raster
    span = band_span(raster.name, raster.values.shape, bands)
    return raster.viewed(lambda array: array[span]).replace(skipped=span.start) if raster.values.ndim == 3 else raster


def _is_plain_geotiff(dataset: Any) -> bool:
    """Whether the dataset's name leads the native half to the same pixels, which it reads block by block."""
    if (dataset.driver, dataset.mode) != ("GTiff", "r") or dataset.options:
        return False
    try:
        file = _native.Raster.of_file(dataset.name, None)
    except OSError:
        return False
    same_place = np.allclose(file.transform or IDENTITY, dataset.transform.to_gdal(), rtol=1e-12, atol=0)
    return bool(same_place and file.shape == (dataset.count, *dataset.shape))


def _of_dataset(dataset: Any, bands: tuple[int, ...], keeps_nodata: bool) -> Raster:
    from rasterio.errors import RasterioIOError

    if _is_plain_geotiff(dataset):
        return _of_path(dataset.name, bands)
    name = _native.Raster.name_of(dataset.name)
    if not dataset.count:
        raise ValueError(f"{name} has no bands; open one of its subdatasets")
    span = band_span(name, (dataset.count, *dataset.shape), bands)
    indexes, fills = list(dataset.indexes[span]), set(map(repr, dataset.nodatavals[span]))
    kinds = {flags[0].name for flags in dataset.mask_flag_enums[span] if len(flags) == 1}
    is_masked = any(flag.name in ("per_dataset", "alpha") for flags in dataset.mask_flag_enums[span] for flag in flags)
    # One fill value serves all bands. Where theirs differ, GDAL's masks stand for them.
    is_masked |= keeps_nodata and len(fills) > 1 and "nodata" in kinds
    try:
        values, valid = dataset.read(indexes), dataset.read_masks(indexes) != 0 if is_masked else None
    except RasterioIOError as error:
        # GDAL's own words may quote the URL.
        cause = "" if name != dataset.name else f": {error.__cause__ or error}"
        raise OSError(f"{name}: rasterio cannot read it{cause}") from None
    fill = dataset.nodatavals[span.start]
    scalings = tuple(zip(dataset.scales[span], dataset.offsets[span], strict=True))
    place = Place(None if dataset.transform.is_identity else dataset.transform.to_gdal(), to_crs(dataset.crs))
    if place.transform is None and (dataset.gcps[0] or dataset.rpcs):
        place = Place(fault="control points or RPCs place it; warp it to a grid first", coordinates=name.encode())
    return Raster(
        name,
        values=values,
        valid=valid,
        bands=bands,
        skipped=span.start,
        fills=() if fill is None or len(fills) > 1 else (fill,),
        scalings=scalings if set(scalings) != {(1, 0)} else (),
        place=place,
    )
