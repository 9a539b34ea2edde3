"""Zones, from the forms that Python's geospatial libraries give them."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._input import is_file, is_path, to_raster
from ._place import Place, to_crs
from ._raster import Raster


def _feature(zone: Any) -> Any:
    mapping = getattr(zone, "__geo_interface__", zone)
    is_feature = mapping is not None and mapping["type"] == "Feature"
    return mapping if is_feature else {"type": "Feature", "properties": {}, "geometry": mapping}


def _to_json(value: Any) -> Any:
    if hasattr(value, "__geo_interface__"):
        return value.__geo_interface__
    return dict(value) if isinstance(value, Mapping) else value.tolist() if hasattr(value, "tolist") else str(value)


@dataclasses.dataclass(frozen=True, repr=False)
class Polygons:
    """A file, or else GeoJSON, in a form that can be pickled and hashed."""

    path: str | None
    geojson: str
    layer: str | None
    crs: str | None

    def open(self) -> _native.Zones:
        return _native.Zones(self.path, self.geojson, self.layer, self.crs)


def _are_labels(zones: Any) -> bool:
    if is_path(zones):
        return _native.Zones.is_raster(zones)
    is_array = getattr(zones, "ndim", 0) > 1 and getattr(getattr(zones, "dtype", None), "kind", "O") != "O"
    return is_file(zones) or is_array


def to_zones(zones: Any, layer: str | None, crs: Any, fallback: Place) -> Polygons | Raster:
    """`fallback` places an array of labels that has no place of its own."""
    if _are_labels(zones):
        if layer is not None or crs is not None:
            raise ValueError(
                "a raster of labels is not reprojected and has no layers, so it takes no zones_crs or layer"
            )
        return to_raster(zones, place=Place(), fallback=fallback)
    if is_path(zones):
        return Polygons(os.fspath(zones), "", layer, to_crs(crs))
    if hasattr(zones, "__geo_interface__") or isinstance(zones, Mapping):
        document = getattr(zones, "__geo_interface__", zones)
    elif isinstance(zones, Iterable):
        document = {"type": "FeatureCollection", "features": [_feature(zone) for zone in zones]}
    else:
        raise TypeError(f"zones are a path, a raster of labels, GeoJSON or geometries, not {type(zones).__name__}")
    # A missing attribute is often NaN, which JSON lacks.
    clean = json.loads(json.dumps(document, default=_to_json), parse_constant=lambda _: None)
    return Polygons(None, json.dumps(clean), None, to_crs(getattr(zones, "crs", None) if crs is None else crs))
