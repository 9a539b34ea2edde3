import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.merge
import rioxarray
import xarray
from rasterio.enums import Resampling

import treefold.dask
from treefold import raster

SAMPLE = Path(__file__).parents[2] / "data/sample.tif"
PLACE = {"transform": rasterio.Affine(10, 0, 500, 0, -10, 900), "crs": "EPSG:32633"}


def heights(shape):
    return np.random.default_rng(1).normal(500, 100, shape).astype("f4")


def test_info_agrees_with_rasterio(tmp_path):
    path = tmp_path / "a.tif"
    with rasterio.open(path, "w", "GTiff", 60, 40, 2, dtype="int16", nodata=-7, **PLACE) as file:
        file.descriptions, file.scales, file.units = ("R&D <1>", "höhe"), (0.5, 1), ("m", "K")
        file.build_overviews([2, 4], Resampling.average)
    found = raster.info(path)
    with rasterio.open(path) as file:
        assert (found["width"], found["height"], found["dtype"], found["crs"]) == (60, 40, "int16", "EPSG:32633")
        assert (found["bounds"], found["pixel_size"]) == (list(file.bounds), list(file.res))
        bands = [(band["name"], band["nodata"], band["scale"], band["unit"]) for band in found["bands"]]
        assert bands == list(zip(file.descriptions, file.nodatavals, file.scales, file.units, strict=True))
    assert found["overviews"] == [[30, 20], [15, 10]]


def test_info_lists_the_fields_of_zones(tmp_path):
    features = [{"type": "Feature", "properties": {"crop": "rye", "area": area}, "geometry": None} for area in (1, 2.5)]
    (tmp_path / "a.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    [layer] = raster.info(tmp_path / "a.json")["layers"]
    assert (layer["features"], layer["zones"]) == (2, 0)
    assert layer["fields"] == [{"field": "crop", "type": "text"}, {"field": "area", "type": "real"}]
    with pytest.raises(TypeError, match="a path or a URL"):
        raster.info(np.zeros((2, 2)))


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_preview_is_numpys_stretch(ctx, tmp_path):
    raster.info(SAMPLE, preview=tmp_path / "a.png", rgb=(3, 2, 1), context=ctx)
    with rasterio.open(SAMPLE) as file, rasterio.open(tmp_path / "a.png") as picture:
        bands, [*colours, alpha] = file.read([3, 2, 1], masked=True), picture.read()
    shown = ~bands.mask.any(axis=0)
    assert np.array_equal(alpha, 255 * shown)
    for band, colour in zip(bands, colours, strict=True):
        levels = np.interp(band.data, np.percentile(band.compressed(), [2, 98]), [0, 255])
        assert np.abs(colour - levels)[shown].max() < 0.51
    with pytest.raises(FileExistsError, match="overwrite=True"):
        raster.info(SAMPLE, preview=tmp_path / "a.png", context=ctx)
    with pytest.raises(ValueError, match="three bands"):
        raster.info(SAMPLE, preview=tmp_path / "b.png", rgb=(1, 2))


@pytest.mark.parametrize("exprs", [["a / 3"], ["a / 3", "(a > 400) & (a < 600)"]])
def test_gdal_reads_a_cloud_optimised_file_and_its_overviews(ctx, tmp_path, exprs):
    values, path = heights((520, 1040)), tmp_path / "a.tif"
    record = raster.calc({"a": values}, path, expr=exprs, cog=True, overviews="average", context=ctx, **PLACE)
    assert (record["dtype"], record["width"], record["altered"]) == ("float32", 1040, 0)
    expected = np.array([values / 3, (values > 400) & (values < 600)])[: len(exprs)]
    with rasterio.open(path) as file:
        assert (file.transform, file.crs, list(file.descriptions)) == (*PLACE.values(), exprs)
        assert (file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"], file.overviews(1)) == ("COG", [2, 4])
        np.testing.assert_allclose(file.read(), expected, rtol=1e-6)
    with rasterio.open(path, overview_level=0) as half:
        np.testing.assert_allclose(half.read(), expected.reshape(-1, 260, 2, 520, 2).mean(axis=(2, 4)), rtol=1e-5)


def test_calc_writes_a_band_for_each_date_in_the_place_of_its_coordinates(tmp_path):
    values, path = heights((3, 4, 5)), tmp_path / "a.tif"
    coords = {"time": [1, 2, 3], "y": 895 - 10 * np.arange(4), "x": 505 + 10 * np.arange(5)}
    cube = xarray.DataArray(values, coords).rio.write_crs("EPSG:32633")
    raster.calc({"a": cube, "b": cube[0]}, path, expr=["a - b", "b"])
    back = rioxarray.open_rasterio(path)
    assert (back.rio.transform(), back.rio.crs) == tuple(PLACE.values())
    assert np.array_equal(back, [*(values - values[0]), values[0]])


def test_calc_copies_bands_and_says_what_it_altered(tmp_path):
    path = tmp_path / "a.tif"
    with pytest.warns(raster.RasterWarning, match="1 of its values did not fit uint8"):
        raster.calc([np.array([[1, 300]]), np.array([[3, 4]])], path, dtype=np.uint8, compress="zstd", **PLACE)
    fine = xarray.DataArray(np.ones((4, 4)), {"y": [3.5, 2.5, 1.5, 0.5], "x": [0.5, 1.5, 2.5, 3.5]})
    with pytest.raises(ValueError, match="coarser pixels"):
        raster.calc([fine.coarsen(x=2, y=2).sum(), fine], path, overwrite=True)
    with pytest.raises(FileExistsError):
        raster.calc(np.ones((1, 2)), path)
    with pytest.raises(ValueError, match="lzw"):
        raster.calc(np.ones((1, 2)), path, compress="lzw", overwrite=True)
    with rasterio.open(path) as file:
        assert file.read().tolist() == [[[1, 255]], [[3, 4]]]


def test_several_expressions_give_a_record_each():
    records = raster.stats({"a": np.array([[1, 2]]), "b": np.array([[5, 7]])}, expr=["a", "a + b"])
    assert [(record["path"], record["sum"]) for record in records] == [("a", 3), ("a + b", 15)]


def test_a_mosaic_is_rasterios_merge(ctx, tmp_path):
    paths = [tmp_path / f"{name}.tif" for name in "abc"]
    for index, path in enumerate(paths):
        values = np.random.default_rng(index).integers(0, 9, (1, 30, 40), "u1")
        place = {**PLACE, "transform": rasterio.Affine(10, 0, 500 + 250 * index, 0, -10, 900 - 70 * index)}
        with rasterio.open(path, "w", "GTiff", 40, 30, 1, dtype="uint8", nodata=0, **place) as file:
            file.write(values)
    [merged], transform = rasterio.merge.merge(paths, method="last")
    zone = {"type": "Polygon", "coordinates": [[(600, 850), (1300, 800), (900, 500)]], "crs": "EPSG:32633"}
    [expected] = raster.zonal(merged, zone, "count sum", nodata=0, transform=transform, crs=PLACE["crs"])
    for tiles in (paths, tuple(paths), tmp_path / "*.tif"):
        [record] = raster.stats(tiles, mosaic=True, context=ctx)
        assert (record["count"], record["sum"]) == (np.count_nonzero(merged), merged.sum())
        [ours] = raster.zonal({"a": tiles, "b": (tiles, 1)}, zone, "count sum", expr="a", mosaic=True, context=ctx)
        [lazy] = treefold.dask.zonal(tiles, zone, "count sum", mosaic=True).compute()
        assert {(each["count"], each["sum"]) for each in (ours, lazy)} == {(expected["count"], expected["sum"])}
    with pytest.raises(TypeError, match="sorted"):
        raster.stats(tmp_path.glob("*.tif"), mosaic=True)
    with pytest.raises(TypeError, match="paths"):
        raster.stats([merged, merged], mosaic=True)


def test_a_box_is_cut_on_the_grid_of_the_file(tmp_path):
    fine = xarray.DataArray(np.ones((4, 4)), {"y": [3.5, 2.5, 1.5, 0.5], "x": [0.5, 1.5, 2.5, 3.5]})
    inputs = {"c": fine.coarsen(x=2, y=2).sum(), "f": fine}
    record = raster.calc(inputs, tmp_path / "a.tif", expr=["c", "f"], bbox=(0, 1.2, 2.8, 4), resample="nearest")
    assert (record["width"], record["height"]) == (3, 3)
