from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray
import xarray
from scipy import ndimage

from treefold import raster

SAMPLE = Path(__file__).parents[2] / "data/sample.tif"
GRID = np.arange(1, 17, dtype="f4").reshape(4, 4)
NORTH_UP = (0, 1, 0, 4, 0, -1)


class Box:
    def __init__(self, left, bottom, right, top):
        ring = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
        self.__geo_interface__ = {"type": "Polygon", "coordinates": [ring]}


def test_a_path_an_array_and_a_data_array_agree_with_rasterio(ctx):
    with rasterio.open(SAMPLE) as file:
        band = file.read(1, masked=True)
    values = band.compressed().astype("f8")
    for source in (SAMPLE, band, rioxarray.open_rasterio(SAMPLE)):
        [record] = raster.stats(source, band=1, percentiles=[50], context=ctx)
        assert (record["count"], record["sum"], record["p50"]) == (values.size, values.sum(), np.median(values))
        assert record["std"] == pytest.approx(values.std(), rel=1e-12)


def test_expressions_take_a_dict_of_rasters(ctx):
    [record] = raster.stats({"a": GRID, "b": GRID.T}, expr="a - b", where="a > 12", transform=NORTH_UP, context=ctx)
    assert (record["count"], record["sum"]) == (4, 18)


def test_zonal_records_go_into_a_data_frame(ctx):
    feature = {"type": "Feature", "properties": {"name": "top", "count": np.int64(7)}, "geometry": Box(0, 3, 4, 4)}
    zones = [feature, Box(3, 3, 6, 6), Box(10, 10, 11, 11)]
    frame = pd.DataFrame(raster.zonal(GRID, zones, "count mean", transform=NORTH_UP, context=ctx))
    assert frame["count"].tolist() == [4, 1, 0]
    assert frame["mean"].fillna(-1).tolist() == [2.5, 4, -1]
    assert (frame["name"][0], frame["properties.count"][0]) == ("top", 7)


def test_mistakes_are_named():
    with pytest.raises(FileNotFoundError, match="missing"):
        raster.stats("missing.tif")
    with pytest.raises(TypeError, match="bands"):
        raster.stats(GRID, bands=1)
    with pytest.warns(raster.RasterWarning, match="no zone"):
        raster.zonal(GRID, [Box(10, 10, 11, 11)], transform=NORTH_UP)


def test_terrain_has_the_place_of_an_array_and_sees_across_its_chunks(ctx):
    heights = np.random.default_rng(1).normal(500, 20, (40, 50))
    east, north = (ndimage.sobel(heights, axis)[1:-1, 1:-1] / (8 * step) for axis, step in [(1, 30), (0, 20)])
    expected = np.degrees(np.arctan(np.hypot(east, north)))
    options = {"expr": "slope(d)", "transform": (5e5, 30, 0, 5e6, 0, -20), "crs": 32633, "context": ctx}
    for given in (heights, dask.array.from_array(heights, chunks=7)):
        [record] = raster.stats({"d": given}, **options)
        assert (record["count"], record["mean"]) == (expected.size, pytest.approx(expected.mean(), rel=1e-6))


def test_the_coordinates_of_a_data_array_give_its_pixels_their_areas(ctx):
    coordinates = {"lat": np.arange(-89.5, 90), "lon": np.arange(0.5, 360)}
    ones = xarray.DataArray(np.ones((180, 360), "f4"), coordinates, ("lat", "lon"))
    [record] = raster.stats({"x": ones}, expr="x * pixel_area", where="lat > 0", context=ctx)
    assert record["sum"] == pytest.approx(5.10065621724e14 / 2, rel=1e-10)
