"""Zones land where pyproj puts them, for every datum of the EPSG registry and every projection that GDAL writes."""

import functools
import math
import re

import numpy as np
import pyproj
import pytest
import rasterio
from pyproj.database import query_crs_info
from pyproj.exceptions import ProjError

import treefold
from treefold import raster

pytestmark = pytest.mark.filterwarnings("ignore::treefold.raster.RasterWarning")
MOST_METRES = 5
PIXEL_METRES = 50
POSITIONS = np.stack(np.meshgrid(*[np.arange(64, dtype="u1")] * 2))
"""Two bands that hold each pixel's column and row, so that their means tell where a zone lies."""


@functools.cache
def systems(authority):
    return [pyproj.CRS(f"{authority}:{info.code}") for info in query_crs_info(authority, "PROJECTED_CRS")]


def middle(crs):
    """That of the system's area, in its own coordinates; None if PROJ cannot compute the projection both ways."""
    west, south, east, north = crs.area_of_use.bounds
    lon, lat = (west + (east - west) % 360.001 * 0.53 + 180) % 360 - 180, south + (north - south) * 0.57
    try:
        projection = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
        point = projection.transform(lon, lat, errcheck=True)
        back = projection.transform(*point, direction="INVERSE", errcheck=True)
    except ProjError:
        return None
    return point if math.dist(back, (lon, lat)) < 1e-3 else None


def one_of_each(candidates, kind):
    """For each kind the first system that has a reference, with a point in it."""
    found = {}
    for crs in candidates:
        if len(crs.axis_info) == 2 and (key := kind(crs)) not in found and (point := middle(crs)):
            found[key] = (crs, point)
    return list(found.values())


def wkt(crs, version):
    try:
        return crs.to_wkt(version)
    except ProjError:
        return None


@pytest.fixture
def written(tif):
    def write(crs, point, text):
        size = PIXEL_METRES / crs.axis_info[0].unit_conversion_factor
        transform = rasterio.Affine(size, 0, point[0] - 32 * size, 0, -size, point[1] + 32 * size)
        return tif(POSITIONS, transform, text), transform

    return write


def faults(path, transform, crs, zones_crs):
    """What is wrong with a square around the raster's middle, which pyproj has brought into `zones_crs`."""
    back = pyproj.Transformer.from_crs(crs, zones_crs, always_xy=True)
    corners = [(28, 28), (36, 28), (36, 36), (28, 36), (28, 28)]
    zone = {"type": "Polygon", "coordinates": [[back.transform(*transform @ each, errcheck=True) for each in corners]]}
    try:
        records = raster.zonal(path, [zone], "mean", zones_crs=zones_crs, context=cpu(), threads=1)
    except (ValueError, OSError) as error:
        return [f"refused: {str(error)[-160:]}"]
    means = [record["mean"] for record in records]
    if None in means:
        return ["misses the raster"]
    metres = PIXEL_METRES * math.dist(means, (31.5, 31.5))
    return [f"{metres:.0f} m off"] if metres > MOST_METRES else []


@functools.cache
def cpu():
    return treefold.Context("cpu")


def test_a_system_of_each_datum(written):
    chosen, found = one_of_each(systems("EPSG"), lambda crs: crs.datum.name), []
    for crs, point in chosen:
        file = written(crs, point, crs.srs)
        for name, zones_crs in [("degrees", "EPSG:4326"), ("its ESRI WKT", wkt(crs, "WKT1_ESRI"))]:
            if zones_crs:
                found += [f"{crs.srs}, zones in {name}: {fault}" for fault in faults(*file, crs, zones_crs)]
    assert len(chosen) > 400
    assert not found, "\n".join(found)


def test_user_defined_keys_of_each_projection(written):
    candidates = (crs for crs in systems("EPSG") + systems("ESRI") if crs.area_of_use and wkt(crs, "WKT1_GDAL"))
    chosen, found = one_of_each(candidates, lambda crs: crs.coordinate_operation.method_name), []
    for crs, point in chosen:
        unnamed = re.sub(r",AUTHORITY\[[^]]*]", "", crs.to_wkt("WKT1_GDAL")).replace('["', '["my ', 1)
        path, transform = written(crs, point, unnamed)
        with rasterio.open(path) as file:
            as_gdal_reads = pyproj.CRS(file.crs.to_wkt(version="WKT2_2019"))
        method = crs.coordinate_operation.method_name
        found += [f"{method} ({crs.srs}): {fault}" for fault in faults(path, transform, as_gdal_reads, crs.srs)]
    assert len(chosen) > 50
    assert not found, "\n".join(found)
