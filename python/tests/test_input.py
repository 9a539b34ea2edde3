"""The same data gives the same figures in every form, through every call. The references are GDAL and NumPy."""

import math
import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr
from numpy.testing import assert_array_equal
from rasterio.vrt import WarpedVRT

import treefold
import treefold.dask
from treefold import raster

pytestmark = pytest.mark.filterwarnings(
    "error::treefold.raster.RasterWarning", "ignore:.*not georeferenced", "ignore:.*differ across bands"
)
RNG = np.random.default_rng(14)
CUBE = RNG.integers(1, 3000, (3, 12, 15)).astype("i2")
HOLES = RNG.random(CUBE.shape) < 0.2
HOLED = np.where(HOLES, np.int16(-9999), CUBE)
SCALINGS = [(0.1, 5), (1, 0), (1e-4, -0.1)]
Q = [0.1, 0.5, 0.9]


@pytest.fixture
def agree(box):
    def check(data, expected, **options):
        """Every call finds just the values `expected` in one band of `data`."""
        expected = np.ravel(expected).astype("f8")
        figures = (expected.size, math.fsum(expected), expected.min(), expected.max())
        for summary in (treefold.stats(data, **options), treefold.dask.stats(data, **options).compute()):
            assert (summary.count, summary.sum, summary.min, summary.max) == figures
        for ranks in (treefold.quantiles(data, Q, **options), treefold.dask.quantiles(data, Q, **options).compute()):
            assert_array_equal(ranks, np.quantile(expected, Q))
        for bins in (treefold.histogram(data, 5, **options), treefold.dask.histogram(data, 5, **options).compute()):
            assert_array_equal(bins.counts, np.histogram(expected, 5)[0])
        assert treefold.median(data, **options) == np.median(expected)
        assert treefold.sum(data, exact=True, **options) == pytest.approx(figures[1], rel=1e-7)
        assert treefold.nrm2(data, **options) == pytest.approx(np.linalg.norm(expected), rel=1e-6)

        zones, place = [box(-1e3, -1e3, 6e5, 6e6)], {"zones_crs": 32633}
        if hasattr(data, "ndim") and "spatial_ref" not in getattr(data, "coords", ()):
            place = {}
        lazy = treefold.dask.zonal(data, zones, **place, **options).compute()
        for [record] in (raster.stats(data, **options), raster.zonal(data, zones, **place, **options), lazy):
            assert [record[name] for name in ("count", "sum", "min", "max")] == pytest.approx(figures, rel=1e-12)
            assert record["band"] == options.get("band", 1)

    return check


def forms(path):
    """A file in each form that keeps its metadata."""
    yield path
    with rasterio.open(path) as file:
        yield file
        with WarpedVRT(file) as warped:
            yield warped
    yield rioxarray.open_rasterio(path)
    yield rioxarray.open_rasterio(path, chunks={"band": 2, "y": 5, "x": 7})
    yield rioxarray.open_rasterio(path).transpose("x", "band", "y")
    yield rioxarray.open_rasterio(path, masked=True)


def test_nodata_and_band_hold_in_every_form(tif, agree):
    masked = np.ma.MaskedArray(CUBE, HOLES)
    for data in (masked, da.from_array(masked, (2, 5, 7), asarray=False)):
        agree(data, CUBE[1][~HOLES[1]], band=2)
    for data in forms(tif(HOLED, nodata=-9999)):
        agree(data, CUBE[1][~HOLES[1]], band=2)
    agree(HOLED, CUBE[2][~HOLES[2]], band=3, nodata=-9999)
    agree(da.from_array(HOLED[0], 4), CUBE[0][~HOLES[0]], nodata=-9999)


def test_nodata_replaces_the_rasters_own(tif, agree):
    path, other = tif(HOLED[0], nodata=-9999), int(HOLED[0].max())
    for data in (path, rioxarray.open_rasterio(path)):
        agree(data, HOLED[0][HOLED[0] != other], nodata=other)


def test_one_summary_is_of_band_1_of_a_file_and_of_all_of_an_array(tif):
    for data in forms(tif(HOLED, nodata=-9999)):
        for call in (treefold.stats, lambda data: treefold.dask.stats(data).compute()):
            if isinstance(data, xr.DataArray):
                with pytest.warns(raster.RasterWarning, match="3 bands are taken together"):
                    assert call(data).sum == CUBE[~HOLES].sum()
            else:
                assert call(data).sum == treefold.sum(data) == CUBE[0][~HOLES[0]].sum()
        assert [(row["band"], row["sum"]) for row in raster.stats(data, band=[3, 2])] == [
            (band, CUBE[band - 1][~HOLES[band - 1]].sum()) for band in (3, 2)
        ]
        for call in (treefold.stats, raster.stats, lambda data, band: treefold.dask.stats(data, band=band).compute()):
            with pytest.raises(ValueError, match="no band 4"):
                call(data, band=4)


@pytest.mark.parametrize("tag", [-9999.0, -3.40282e38, 9.96921e36])
def test_float_nodata_has_gdals_tolerance(tif, agree, tag):
    data = CUBE[0].astype("f4")
    data[0, :3] = np.float32(tag), np.nextafter(np.float32(tag), np.float32(0)), tag / 2e30
    data[1, 0] = np.copysign(np.finfo("f4").max, tag) if abs(tag) > 1e30 else 0
    path = tif(data, nodata=tag)
    with rasterio.open(path) as file:
        expected = file.read(1, masked=True).compressed()
    assert expected.size <= data.size - 2
    agree(path, expected)
    agree(data, expected, nodata=tag)
    agree(xr.DataArray(data, dims=("y", "x"), attrs={"_FillValue": tag}).chunk(5), expected)


def test_float64_nodata_that_came_from_float32(tif, agree):
    data, tag = np.where(HOLES[0], np.finfo("f4").min, CUBE[0]).astype("f8"), -3.4028234663853e38
    agree(tif(data, nodata=tag), CUBE[0][~HOLES[0]])
    agree(data, CUBE[0][~HOLES[0]], nodata=tag)


def test_bands_with_nodata_of_their_own(tif, agree):
    data = np.array([[[1, 2, 3]], [[1, 2, 3]]], "u1")
    path = tif(data)
    bands = "".join(f'<PAMRasterBand band="{n}"><NoDataValue>{n}</NoDataValue></PAMRasterBand>' for n in (1, 2))
    Path(f"{path}.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")
    agree(path, [1, 3], band=2)
    with rasterio.Env(GDAL_PAM_ENABLED="YES"), rasterio.open(path, "r+") as file:
        agree(file, [1, 3], band=2)
        assert [row["sum"] for row in raster.stats(file)] == [5, 4]


def test_nan_as_the_fill_value(tif, agree):
    for data in forms(tif(np.where(HOLES, np.nan, CUBE), nodata=np.nan)):
        agree(data, CUBE[0][~HOLES[0]], band=1)


def test_a_range_of_nodata_is_exact(tif):
    data = np.array([[1, np.nextafter(np.float32(1), np.float32(2)), 5, 9]], "f4")
    for each in (data, tif(data), tif(data, nodata=9)):
        assert treefold.stats(each, nodata=(1, 1)).count == 3
        assert treefold.dask.stats(each, nodata=(0, 5)).compute().sum == treefold.sum(each, nodata=(0, 5)) == 9


@pytest.mark.parametrize("key", ["_FillValue", "missing_value", "fill_value", "nodata", "nodatavals"])
def test_each_attribute_of_fill_values(agree, key):
    agree(xr.DataArray(HOLED[0], dims=("y", "x"), attrs={key: -9999}), CUBE[0][~HOLES[0]])


def test_several_fill_values_and_those_of_the_encoding(agree):
    first, second = CUBE[0, 0, :2]
    array = xr.DataArray(HOLED[0], dims=("y", "x"), attrs={"_FillValue": -9999, "missing_value": [first, second]})
    for data in (array, array.chunk(5)):
        agree(data, HOLED[0][~np.isin(HOLED[0], [-9999, first, second])])
    array.attrs, array.encoding = {}, {"_FillValue": -9999}
    agree(array, CUBE[0][~HOLES[0]])


def test_unsigned_values_in_a_signed_type(agree):
    stored = np.array([[1, 200, 255, 130]], "u1")
    agree(
        xr.DataArray(stored.view("i1"), dims=("y", "x"), attrs={"_Unsigned": "true", "_FillValue": -1}), [1, 200, 130]
    )


def test_scale_and_offset_apply_once(tif, agree):
    path = tif(HOLED, nodata=-9999, scalings=SCALINGS)
    for band, (scale, offset) in enumerate(SCALINGS, 1):
        expected = CUBE[band - 1][~HOLES[band - 1]].astype("f8") * scale + offset
        for data in forms(path):
            agree(data, expected, band=band, unscale=True)
        agree(rioxarray.open_rasterio(path).sel(band=band), expected, unscale=True)
        decoded = rioxarray.open_rasterio(path, mask_and_scale=True).sel(band=band)
        for unscale in (False, True):
            agree(decoded, decoded.values[~HOLES[band - 1]], unscale=unscale)


def test_an_array_that_was_scaled_by_hand_is_not_scaled_again(tif, box):
    path, zones = tif(CUBE, scalings=[(1e-4, 0.1)] * 3), {"zones": [box(0, 0, 6e5, 6e6)], "zones_crs": 32633}
    stored, physical = rioxarray.open_rasterio(path), CUBE * 1e-4 + 0.1
    ndvi = pytest.approx(((physical[0] - physical[1]) / (physical[0] + physical[1])).sum(), rel=1e-4)

    def index(data, expr="ndvi", **options):
        return raster.stats({"nir": (data, 1), "red": (data, 2)}, expr=expr, **options)[0]["sum"]

    def weighted(data):
        return raster.zonal(path, **zones, band=3, weights=data[0])[0]["weighted_sum"]

    by_hand = (stored * 1e-4 + 0.1).assign_attrs(stored.attrs)
    halved = rioxarray.open_rasterio(tif(CUBE / 2, scalings=[(2e-4, 0.1)] * 3))
    for data in (stored, stored.where(stored > 0).chunk(5), halved, by_hand.drop_attrs(deep=False)):
        assert index(data) == ndvi
        assert weighted(data) == pytest.approx((CUBE[2] * physical[0]).sum())
    calls = [index, weighted, lambda data: index(data, "ndvi(nir, red)")]
    for data in (by_hand, by_hand.chunk(5), rioxarray.open_rasterio(path, masked=True).copy(data=physical)):
        for call in [*calls, lambda data: index(data, "red", where="ndvi > 0")]:
            with pytest.raises(ValueError, match="may have been applied already"):
                call(data)
        with pytest.warns(raster.RasterWarning, match="outside indices"):
            assert index(data, "nir + red") == pytest.approx(physical[:2].sum())
    inputs = {"nir": (path, 1), "red": (path, 2), "cloud": by_hand[2]}
    with pytest.warns(raster.RasterWarning, match="outside indices"):
        assert raster.stats(inputs, expr="ndvi", where="cloud > 0")[0]["sum"] == ndvi
    assert index((stored + 1e-6).assign_attrs(stored.attrs), unscale=True) == ndvi


def test_chunks_have_the_scales_of_their_bands(tif, box):
    lazy = rioxarray.open_rasterio(tif(CUBE, scalings=SCALINGS), chunks={"band": 1, "y": 5})
    sums = [
        math.fsum(band.ravel() * float(scale) + offset) for band, (scale, offset) in zip(CUBE, SCALINGS, strict=True)
    ]
    with pytest.warns(raster.RasterWarning, match="together"):
        assert treefold.dask.stats(lazy, unscale=True).compute().sum == pytest.approx(sum(sums), rel=1e-14)
    records = treefold.dask.zonal(lazy, [box(0, 0, 6e5, 6e6)], band=[3, 1], unscale=True, zones_crs=32633).compute()
    assert [record["sum"] for record in records] == pytest.approx([sums[2], sums[0]], rel=1e-14)


def test_a_decoded_value_that_equals_the_stored_fill_counts(agree):
    stored = xr.DataArray(np.array([[0, 10, 30]], "i2"), dims=("y", "x"))
    stored.attrs = {"_FillValue": 0, "scale_factor": 0.5, "add_offset": -5.0}
    agree(stored, [0, 10], unscale=True)
    agree(xr.decode_cf(stored.to_dataset(name="t"))["t"], [0, 10], unscale=True)


def test_a_scale_that_was_not_applied_is_shown(tif, box):
    zones = {"zones": [box(0, 0, 6e5, 6e6)], "zones_crs": 32633}
    for data in forms(tif(CUBE, scalings=SCALINGS)):
        for call in (raster.stats, lambda *given, **options: raster.zonal(*given, **zones, **options)):
            assert [(row.get("scale"), row.get("offset")) for row in call(data)] == [
                (0.1, 5),
                (None, None),
                (1e-4, -0.1),
            ]
            assert not any("scale" in row for row in call(data, unscale=True))
        assert [row.get("scale") for row in treefold.dask.zonal(data, **zones).compute()] == [0.1, None, 1e-4]
        for call in (treefold.stats, lambda data, band: treefold.dask.stats(data, band=band).compute()):
            with pytest.warns(raster.RasterWarning, match="scale 0.1 and offset 5"):
                assert call(data, band=1).sum == CUBE[0].sum()


def test_booleans_are_ones_whatever_their_bytes(agree):
    odd = np.array([[0, 4, 1], [200, 0, 2]], "u1").view(bool)
    for data in (odd, da.from_array(odd, 2), xr.DataArray(odd, dims=("y", "x"), attrs={"_FillValue": 0})):
        agree(data, [0, 1, 1, 1, 0, 1])
    agree(np.ma.MaskedArray(odd, [[1, 1, 0], [0, 0, 0]]), [1, 1, 0, 1])
    agree(odd, [1, 1, 1, 1], nodata=0)


def test_a_masked_array_keeps_its_type_and_every_value():
    for dtype in ("u1", "i8"):
        ends = np.iinfo(dtype)
        data = np.ma.MaskedArray(np.array([[ends.min, ends.max, 7, 8]], dtype), [[0, 0, 0, 1]])
        [record] = raster.stats(data)
        assert (record["dtype"], record["sum"], record["nodata_count"]) == (data.dtype.name, ends.min + ends.max + 7, 1)


def test_a_mask_follows_the_names_of_dimensions_and_the_band():
    array = xr.DataArray(CUBE, dims=("time", "y", "x")).transpose("x", "time", "y")
    keep = xr.DataArray(HOLES[0], dims=("y", "x"))
    assert treefold.stats(array, mask=keep, band=2).sum == CUBE[1][HOLES[0]].sum()
    assert treefold.stats(CUBE, mask=HOLES, band=2).sum == CUBE[1][HOLES[1]].sum()


def test_a_mask_follows_the_coordinates():
    array = xr.DataArray(CUBE[0], {"y": np.arange(12.0), "x": np.arange(15.0)})
    keep = array.copy(data=HOLES[0])
    assert treefold.stats(array, mask=keep[::-1].T).sum == CUBE[0][HOLES[0]].sum()
    assert treefold.stats(array[2:], mask=keep).sum == CUBE[0, 2:][HOLES[0, 2:]].sum()
    with pytest.raises(ValueError, match="lacks some of the coordinates x"):
        treefold.stats(array, mask=keep.assign_coords(x=keep.x + 1))


def test_the_sum_of_an_array_keeps_its_mask_and_an_exact_nodata():
    near = np.nextafter(np.float32(2), np.float32(3))
    array = treefold.array(np.ma.MaskedArray([1, 2, near], [1, 0, 0], "f4"))
    assert treefold.sum(array, nodata=2) == treefold.stats(array, nodata=2).sum == near
    with pytest.raises(ValueError, match="no bands"):
        treefold.sum(array, band=1)


def test_datasets_that_only_gdal_reads(tif, agree):
    path = tif(HOLED, nodata=-9999, scalings=SCALINGS, driver="ENVI")
    with rasterio.open(path) as file:
        agree(file, CUBE[2][~HOLES[2]] * 1e-4 - 0.1, band=3, unscale=True)
    with open(tif(CUBE, mask=~HOLES[0]), "rb") as stream, rasterio.MemoryFile(stream) as memory, memory.open() as file:
        agree(file, CUBE[1][~HOLES[0]], band=2)


def test_a_dataset_gives_what_it_holds_and_not_what_its_name_does(tif, agree):
    path = tif(CUBE[0])
    with rasterio.open(path, "r+") as file:
        file.build_overviews([3])
        file.nodata = int(CUBE[0, 0, 0])
        agree(file, CUBE[0][CUBE[0] != CUBE[0, 0, 0]])
    with rasterio.open(path, overview_level=0) as file:
        agree(file, file.read(1, masked=True).compressed())


def test_every_call_warns_once_of_a_fill_value_that_matches_nothing(tif, box):
    data, zones = CUBE[0].astype("u1"), [box(0, 0, 6e5, 6e6)]
    calls = [treefold.stats, treefold.sum, treefold.median, raster.stats]
    calls += [lambda x, **options: treefold.dask.histogram(x, **options).compute()]
    calls += [lambda x, **options: treefold.dask.zonal(x, zones, **options).compute()]
    for each in (tif(data), data, da.from_array(data, 5)):
        for call in calls:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                call(each, nodata=-9999)
            assert ["uint8 cannot hold nodata" in str(warning.message) for warning in caught].count(True) == 1


def test_a_data_array_needs_no_rioxarray():
    code = """
import sys, xarray, treefold
array = xarray.DataArray([[1, 2], [-1, 4]], {"lon": [10.5, 11.5], "lat": [50.5, 51.5]}, attrs={"nodata": -1})
zone = {"type": "Polygon", "coordinates": [[(11, 50), (12, 50), (12, 52), (11, 52), (11, 50)]]}
print(treefold.stats(array).sum, treefold.raster.zonal(array, [zone])[0]["mean"], "rioxarray" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["7", "4.0", "False"]


def test_contiguous_arrays_are_not_copied():
    data = np.ones((4, 500, 500), "f4")
    array = xr.DataArray(data, {"y": np.arange(500.0), "x": np.arange(500.0)}, ("time", "y", "x"), attrs={"nodata": 0})
    calls = [
        lambda: treefold.stats(data.T, nodata=9.96921e36),
        lambda: treefold.sum(data),
        lambda: treefold.stats(array),
    ]
    calls += [lambda: raster.stats(data, band=[1, 3]), lambda: raster.stats(array, bbox=(0, 0, 9, 9))]
    for call in calls:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < data.size // 4


def test_what_is_no_raster_is_named():
    with pytest.raises(TypeError, match="pick one of its variables: t"):
        raster.stats(xr.Dataset({"t": (("y", "x"), CUBE[0])}))
    with pytest.raises(ValueError, match=r"not of shape \(2, 3, 12, 15\)"):
        raster.stats(np.stack([CUBE, CUBE]))
    with pytest.raises(ValueError, match="missing_value is not a number"):
        treefold.stats(xr.DataArray(CUBE, attrs={"missing_value": "none"}))
