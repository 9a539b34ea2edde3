"""What the dimensions, coordinates and attributes of a DataArray say, by CF's conventions and rioxarray's."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._host import Number, plain, to_mask
from ._numbers import DeviceArray
from ._place import Axis, Place, Transform, axes, even_axis, on_axes, to_crs, to_transform
from ._raster import Raster, band_span

FILL_KEYS = ("_FillValue", "missing_value", "fill_value", "nodata", "nodatavals")
SCALING_KEYS = ("scale_factor", "add_offset", "scales", "offsets")
WKT_KEYS = ("crs_wkt", "spatial_ref")
KILOMETRES = re.compile(r"\b(km|kilomet(er|re)s?)\b", re.IGNORECASE)
"""CF gives coordinates a unit of their own, beside a grid mapping in metres."""


class _Marks(NamedTuple):
    """The names, standard names, units and `axis` attributes that mark a coordinate, in lower case."""

    degrees: frozenset[str]
    others: frozenset[str]


X = _Marks(
    frozenset({"lon", "long", "longitude", "degrees_east", "degree_east", "degrees_e", "degree_e"}),
    frozenset({"x", "easting", "rlon", "grid_longitude", "projection_x_coordinate"}),
)
Y = _Marks(
    frozenset({"lat", "latitude", "degrees_north", "degree_north", "degrees_n", "degree_n"}),
    frozenset({"y", "northing", "rlat", "grid_latitude", "projection_y_coordinate"}),
)


def of_data_array(array: Any, bands: tuple[int, ...], mask: Any, place: Place | None, fallback: Place) -> Raster:
    if hasattr(array, "data_vars"):
        raise TypeError(f"a Dataset is not a raster; pick one of its variables: {', '.join(map(str, array))}")
    if not hasattr(array, "coords"):
        from xarray import DataArray

        array = DataArray(array)
    # Selecting and transposing drop what rioxarray was told, so all is learnt from the array as it came.
    name, original, plane = str(array.name or "array"), array, _plane(array)
    raster = Raster(name, bands=bands, fills=_fills(array))
    if mask is not None:
        mask = _aligned(mask, array) if hasattr(mask, "coords") else mask
        array = array.assign_coords(_valid=(array.dims, np.broadcast_to(to_mask(mask), array.shape)))

    others = [dim for dim in array.dims if dim not in (plane or array.dims[-2:])]
    array = array.transpose(*others, *(plane or array.dims[-2:]))
    if len(others) > 1:
        array = array.squeeze([dim for dim in others if array.sizes[dim] == 1])
    raster.scalings = _scalings(array, original.encoding)
    if raster.scalings and array.dtype.kind == "f":
        stored_type = original.encoding.get("rasterio_dtype", original.encoding.get("dtype", int))
        raster.may_be_scaled = np.dtype(stored_type).kind != "f"
    if bands:
        span = band_span(name, array.shape, bands)
        array, raster.skipped = array[span] if array.ndim == 3 else array, span.start
        raster.scalings = raster.scalings[span] if len(raster.scalings) > 1 else raster.scalings
    if array.ndim == 3:
        raster.has_bands = array.dims[0] == "band"
        raster.dates = array[array.dims[0]].values if array.dims[0] in array.coords and not raster.has_bands else None
    if place is not None and array.ndim > 1:
        crs, raster.notes = (place.crs, ()) if place.crs else _crs(original, array, fallback.crs)
        array, found = _located(array, plane is not None, place.transform, fallback.transform, crs)
        raster.place, raster.plane = found._replace(crs=crs), array.dims[-2:]

    raster.values = array.data.numpy() if isinstance(array.data, DeviceArray) else array.data
    raster.valid = None if mask is None else array["_valid"].data
    if str(array.attrs.get("_Unsigned")).lower() == "true" and array.dtype.kind == "i":
        raster.values = raster.values.view(array.dtype.str.replace("i", "u"))
        raster.fills = tuple(fill + 256**array.dtype.itemsize * (fill < 0) for fill in _fills(original))
    return raster


def _aligned(mask: Any, array: Any) -> Any:
    """The mask in the array's shape, matched by the names and the coordinates of their dimensions."""
    for dim in mask.dims:
        if dim in mask.indexes and dim in array.indexes and not mask.indexes[dim].equals(array.indexes[dim]):
            order = mask.indexes[dim].get_indexer(array.indexes[dim])
            if (order < 0).any():
                raise ValueError(f"the mask lacks some of the coordinates {dim}; its .values match by position")
            mask = mask.isel({dim: order})
    return mask.variable.set_dims(dict(array.sizes)).transpose(*array.dims)


def _words(name: Hashable, coordinate: Any) -> set[str]:
    attributes = {} if coordinate is None else coordinate.attrs
    return {str(word).lower() for word in (name, *map(attributes.get, ("standard_name", "units", "axis")))}


def _coordinate(array: Any, dim: Hashable, marks: _Marks) -> Any:
    """The coordinate along `dim`: its index, or else one that is marked."""
    along = [each for name, each in array.coords.items() if each.dims == (dim,)]
    along.sort(key=lambda each: each.name != dim)
    marked = (each for each in along if _words(each.name, each) & (marks.degrees | marks.others))
    return next(marked, along[0] if along and along[0].name == dim else None)


def _plane(array: Any) -> tuple[Hashable, Hashable] | None:
    """The dimensions of y and x, if anything tells them."""
    if hasattr(array, "rio"):
        with contextlib.suppress(RuntimeError):
            return array.rio.y_dim, array.rio.x_dim

    def marked(marks: _Marks) -> list[Hashable]:
        found = {dim: _coordinate(array, dim, marks) for dim in array.dims}
        words = {dim: _words(dim, each) | _words(getattr(each, "name", dim), None) for dim, each in found.items()}
        return [dim for dim in array.dims if words[dim] & (marks.degrees | marks.others)]

    y, x = marked(Y), marked(X)
    return (y[0], x[0]) if len(y) == len(x) == 1 and y != x else None


def _numbers(attributes: Mapping[Hashable, Any], keys: tuple[str, ...]) -> list[Number]:
    """Those of all `keys`, each of which may hold several, or hold them as text."""
    numbers = []
    for key, value in [(name, each) for name in keys for each in np.ravel(attributes.get(name, ()))]:
        try:
            numbers += [] if value is None else [float(value) if isinstance(value, str | bytes) else plain(value)]
        except ValueError:
            raise ValueError(f"the attribute {key} is not a number: {str(value)!r}") from None
    return numbers


def _fills(array: Any) -> tuple[Number, ...]:
    # A comparison keeps the attributes of its operands, which say nothing of its result.
    if array.dtype == bool:
        return ()
    fills = _numbers(array.attrs, FILL_KEYS)
    if encoded := _numbers(array.encoding, FILL_KEYS):
        # Decoding has made NaN of the fill values, and may have made valid values equal to them.
        is_scaled = any(key in array.encoding for key in SCALING_KEYS)
        is_decoded = array.dtype.kind == "f" and (is_scaled or "dtype" in array.encoding)
        fills += [math.nan] if is_decoded else [] if is_scaled else encoded
    elif not fills and hasattr(array, "rio") and array.rio.nodata is not None:
        fills = [plain(array.rio.nodata)]
    return tuple(dict.fromkeys(fills))


def _scalings(array: Any, encoding: Mapping[Hashable, Any]) -> tuple[tuple[float, float], ...]:
    """Decoding applies scale and offset, and moves them to the encoding."""
    if array.dtype == bool or (array.dtype.kind == "f" and any(key in encoding for key in SCALING_KEYS)):
        return ()
    count = array.shape[0] if array.ndim == 3 else 1

    def of_bands(each_key: str, all_key: str, default: float) -> Any:
        numbers = np.array(_numbers(array.attrs, (each_key,)) or _numbers(array.attrs, (all_key,)) or [default], "f8")
        if numbers.size == 1:
            return numbers
        # They are listed for all bands of the file, of which some may have been selected since.
        band = np.ravel(array.coords["band"]) if "band" in array.coords else np.zeros(0)
        if array.ndim <= 3 and band.size in (1, count) and np.isin(band, np.arange(numbers.size) + 1).all():
            return numbers[band.astype(int) - 1]
        if array.ndim == 3 and numbers.size == count:
            return numbers
        raise ValueError(f"the attribute {each_key} has {numbers.size} values, and nothing tells which band has which")

    scales, offsets = np.broadcast_arrays(of_bands("scales", "scale_factor", 1), of_bands("offsets", "add_offset", 0))
    scalings = tuple(zip(scales.tolist(), offsets.tolist(), strict=True))
    return () if set(scalings) == {(1, 0)} else scalings


def _grid_mapping(array: Any) -> Mapping[Hashable, Any]:
    """Its attributes. Arithmetic drops the encoding that names it, so it is also known by them."""
    named = array.encoding.get("grid_mapping", array.attrs.get("grid_mapping"))
    if named in array.coords:
        return dict(array.coords[named].attrs)
    keys = {*WKT_KEYS, "grid_mapping_name", "GeoTransform"}
    return next((each.attrs for each in array.coords.values() if each.ndim == 0 and keys & set(each.attrs)), {})


def _crs(original: Any, array: Any, fallback: str | None) -> tuple[str | None, tuple[str, ...]]:
    """The system, and what is to be said about it."""
    mapping = _grid_mapping(original)
    crs = next((mapping[key] for key in WKT_KEYS if mapping.get(key)), None)
    if crs is None and "grid_mapping_name" in mapping:
        try:
            import pyproj
        except ImportError:
            raise ValueError("a CF grid mapping without WKT is read by pyproj; install that, or pass crs") from None
        crs = pyproj.CRS.from_cf(dict(mapping))
    crs = crs or (original.rio.crs if hasattr(original, "rio") else original.attrs.get("crs"))
    if text := to_crs(crs) or fallback:
        return text, ()
    found = [(_coordinate(array, dim, marks), marks) for dim, marks in zip(array.dims[-2:], (Y, X), strict=True)]
    if all(each is not None and _words(each.name, each) & marks.degrees for each, marks in found):
        return "EPSG:4326", ()
    named = original.encoding.get("grid_mapping", original.attrs.get("grid_mapping"))
    note = f'{array.name or "array"}: it lacks its grid mapping {named}; open it with decode_coords="all"'
    return None, (note,) if named and not mapping else ()


def _located(
    array: Any, has_plane: bool, given: Transform | None, fallback: Transform | None, crs: str | None
) -> tuple[Any, Place]:
    """The array with its coordinates sorted, and its place without the system."""
    if given:
        return array, Place(given)
    mapping, plane = _grid_mapping(array), array.dims[-2:]
    stored = tuple(map(float, mapping["GeoTransform"].split())) if "GeoTransform" in mapping else None
    y, x = (_coordinate(array, dim, marks) for dim, marks in zip(plane, (Y, X), strict=True))
    spatial = [each for each in array.coords.values() if each.dims and set(each.dims) <= set(plane)]

    def refused(fault: str) -> tuple[Any, Place]:
        coordinates = (bytes(dim in each.dims for dim in plane) + each.values.tobytes() for each in spatial)
        return array, Place(fault=fault, coordinates=b"".join(sorted(coordinates)))

    if "gcps" in mapping:
        return refused("control points place it; warp it to a grid first")
    stored_axes = axes(Place(stored))
    if stored and not stored_axes:
        return (array, Place(stored)) if _is_whole(array, stored) else refused("it was cut from a rotated grid")
    is_curved = any(each.ndim == 2 and _words(each.name, each) & X.degrees for each in spatial)
    if is_curved and not stored and (x is None or y is None or (x.dtype.kind in "iu" and x.values[0] in (0, 1))):
        return refused("its longitudes and latitudes have two dimensions; regrid it first")
    if x is None and y is None:
        return array, Place(to_transform(stored) or fallback)
    if not has_plane or x is None or y is None or not {x.dtype.kind, y.dtype.kind} <= set("iuf"):
        return refused(f"nothing tells x and y among its dimensions {array.dims}; rename them, or pass transform")

    found = []
    for coordinate, stored_axis in zip((x, y), stored_axes or (None, None), strict=True):
        unit = str(coordinate.attrs.get("units")).lower()
        if crs and unit in ("rad", "radian", "radians"):
            return refused(f"its coordinates {coordinate.name} are in radians; bring them into the unit of its CRS")
        is_longitude = bool(_words(coordinate.name, coordinate) & X.degrees)
        even = even_axis(coordinate.values, stored_axis, is_x=coordinate is x, is_longitude=is_longitude)
        if even and crs and KILOMETRES.fullmatch(unit) and not KILOMETRES.search(crs):
            even = Axis(*(1000 * number for number in even[0])), even[1]
        if even is None and coordinate.size == 1:
            return refused(f"one coordinate {coordinate.name} gives no pixel size; pass transform")
        if even is None:
            return refused(f"its coordinates {coordinate.name} are not evenly spaced; regrid it first")
        found.append(even)
    (x_axis, columns), (y_axis, rows) = found
    orders = {dim: order for dim, order in zip(plane, (rows, columns), strict=True) if order is not None}
    return array.isel(orders), on_axes(x_axis, y_axis, None)


def _is_whole(array: Any, stored: Transform) -> bool:
    """Whether the coordinates that rioxarray gives a rotated grid are still those of its transform."""
    if not {"xc", "yc"} <= set(array.coords):
        return True
    columns, rows = np.array([0, array.shape[-1] - 1]), np.array([[0], [array.shape[-2] - 1]])
    return all(
        np.allclose(
            array[name].transpose(*array.dims[-2:]).values[rows, columns] - origin,
            (columns + 0.5) * by_column + (rows + 0.5) * by_row,
            rtol=0,
            atol=1e-3 * math.hypot(by_column, by_row),
        )
        for name, (origin, by_column, by_row) in (("xc", stored[:3]), ("yc", stored[3:]))
    )
