from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray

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
