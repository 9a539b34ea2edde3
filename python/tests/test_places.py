"""Where arrays lie, and how several rasters meet."""

import warnings

import dask.array as da
import numpy as np
import pyproj
import pytest
import rasterio
import rioxarray
import xarray as xr
from rasterio import Affine

import treefold.dask
from treefold import raster

pytestmark = pytest.mark.filterwarnings("error::treefold.raster.RasterWarning")
RNG = np.random.default_rng(15)
WORLD = RNG.integers(0, 1000, (18, 36)).astype("i2")
LAT, LON = np.arange(85.0, -90, -10), np.arange(-175.0, 180, 10)
GLOBE = xr.DataArray(WORLD, {"lat": LAT, "lon": LON})
SMALL = WORLD[:4, :6]
UTM = Affine(10, 0, 500000, 0, -10, 5000000)


@pytest.fixture
def sums(box):
    def of_box(data, bounds, **options):
        """What a box holds: as a zone, and as a zone of chunks, which must agree."""
        [whole] = raster.zonal(data, [box(*bounds)], **options)
        lazy = data.chunk(5) if hasattr(data, "dims") else da.from_array(data, 3)
        [chunked] = treefold.dask.zonal(lazy, [box(*bounds)], **options).compute()
        assert chunked == pytest.approx(whole)
        return whole["sum"]

    return of_box


def marked(y_attributes, x_attributes):
    return xr.DataArray(WORLD, {"j": ("j", LAT, y_attributes), "i": ("i", LON, x_attributes)}, ("j", "i"))


@pytest.mark.parametrize(
    "array",
    [
        GLOBE,
        GLOBE.T,
        GLOBE.rename(lat="Latitude", lon="Longitude").T,
        GLOBE.rename(lat="y", lon="x").rio.write_crs(4326).T,
        GLOBE.expand_dims(["time", "level"], (0, 2)),
        marked({"units": "degrees_north"}, {"units": "degrees_east"}).T,
        marked({"standard_name": "latitude"}, {"standard_name": "longitude"}).T,
        marked({"axis": "Y"}, {"axis": "X"}).T.assign_attrs(crs="EPSG:4326"),
        xr.DataArray(WORLD, {"lat": ("row", LAT), "lon": ("column", LON)}, ("row", "column")).T,
        GLOBE[::-1],
        GLOBE[:, ::-1],
        GLOBE.roll(lon=7, roll_coords=True),
        GLOBE.assign_coords(lon=LON % 360),
        GLOBE[RNG.permutation(18), RNG.permutation(36)],
    ],
)
def test_dimensions_in_any_name_and_order(array, sums):
    assert sums(array, (-20, 40, 30, 60)) == WORLD[3:5, 16:21].sum()
    assert raster.stats(array, bbox=(-20, 40, 30, 60))[0]["sum"] == WORLD[3:5, 16:21].sum()


def test_dimensions_that_rioxarray_was_told(box):
    array = GLOBE.rename(lat="b", lon="a").T.rio.set_spatial_dims("a", "b")
    assert raster.zonal(array, [box(-20, 40, 30, 60)], crs=4326)[0]["sum"] == WORLD[3:5, 16:21].sum()


def test_a_selection_across_the_antimeridian(sums):
    pacific = GLOBE.where(abs(GLOBE.lon) > 150, drop=True)
    assert sums(pacific, (-180, 0, -160, 20)) == WORLD[7:9, :2].sum()
    assert sums(pacific, (160, 0, 180, 20)) == WORLD[7:9, -2:].sum()
    assert sums(GLOBE[:, [0, -1]], (170, 0, 180, 20)) == WORLD[7:9, -1].sum()


def test_a_missing_geometry_in_a_list_is_an_empty_zone(box):
    with pytest.warns(raster.RasterWarning, match="no polygon"):
        assert [row["count"] for row in raster.zonal(GLOBE, [None, box(0, 0, 20, 20)])] == [0, 4]


GAUSSIAN = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(18)[0]))
CURVED = {"lon": (("y", "x"), LON + LAT[:, None] / 9), "lat": (("y", "x"), LAT[:, None] + LON / 99)}


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (GLOBE.assign_coords(lat=GAUSSIAN), "lat are not evenly spaced"),
        (GLOBE.drop_isel(lon=[9, 20]), "lon are not evenly spaced"),
        (GLOBE[:, [0, 1, 1, 2]], "lon are not evenly spaced"),
        (GLOBE[:1], "no pixel size"),
        (GLOBE.rename(lat="a", lon="b"), "nothing tells x and y"),
        (xr.DataArray(WORLD, CURVED, ("y", "x")), "two dimensions"),
    ],
)
def test_coordinates_of_no_grid_are_refused_only_where_a_place_is_needed(array, cause, box):
    assert raster.stats(array)[0]["sum"] == treefold.stats(array).sum == array.sum()
    assert raster.stats({"a": array, "b": array * 3}, expr="b - a")[0]["sum"] == 2 * array.sum()
    calls = [lambda: raster.zonal(array, [box(0, 0, 9, 9)]), lambda: raster.stats(array, bbox=(0, 0, 9, 9))]
    calls += [lambda: treefold.dask.zonal(array.chunk(5), [box(0, 0, 9, 9)])]
    calls += [lambda: raster.stats({"a": array, "b": GLOBE}, expr="a + b")]
    for call in calls:
        with pytest.raises(ValueError, match=cause):
            call()


def on_grid(values, transform, dtype):
    rows, columns = (np.arange(length) + 0.5 for length in values.shape)
    coordinates = {"lat": transform.f + rows * transform.e, "lon": transform.c + columns * transform.a}
    return xr.DataArray(values, {name: each.astype(dtype) for name, each in coordinates.items()})


@pytest.mark.parametrize("step", [0.1, 0.01, 1 / 120, 1 / 1200])
def test_float32_coordinates_give_the_grid_that_was_meant(step, box):
    transform, values = Affine(step, 0, 170, 0, -step, -40), RNG.random((40, 60))
    zones = [box(*transform @ (10, 30), *transform @ (20, 5))]
    for array in (on_grid(values, transform, "f4"), on_grid(values, transform, "f4").astype("f8")[::-1]):
        [record] = raster.zonal(array, zones)
        assert (record["count"], record["min"]) == (250, values[5:30, 10:20].min())


def test_rounded_grids_meet_each_other_and_files(tif):
    for _ in range(20):
        step, (x, y) = RNG.uniform(0.001, 0.01), RNG.uniform((100, 40), (170, 80))
        transform, values = Affine(step, 0, x, 0, -step, y), RNG.integers(0, 99, (40, 60)).astype("i2")
        narrow, coarse = on_grid(values, transform, "f4"), on_grid(np.ones((20, 30)), transform @ Affine.scale(2), "f4")
        for other in (on_grid(values, transform, "f8"), narrow[::-1], tif(values, transform, "EPSG:4326")):
            assert raster.stats({"a": narrow, "b": other}, expr="abs(a - b)")[0]["max"] == 0
        assert raster.stats({"a": narrow, "b": coarse}, expr="a", where="b > 0")[0]["sum"] == values.sum()
        shifted = on_grid(values, transform @ Affine.translation(0.5, 0), "f4")
        with pytest.raises(ValueError, match="not on one grid"):
            raster.stats({"a": narrow, "b": shifted}, expr="a - b")


def test_slices_and_rotated_grids_of_rioxarray(tif, sums, box):
    array, left, top = rioxarray.open_rasterio(tif(WORLD)), UTM.c, UTM.f
    bounds, options = (left + 40, top - 30, left + 90, top - 20), {"zones_crs": 32633}
    for part in (array[:, 1:, 3:], array[:, 2:3], (array * 1).rename(spatial_ref="crs")):
        assert sums(part, bounds, **options) == WORLD[2, 4:9].sum()
    path, zones = tif(WORLD, UTM @ Affine.rotation(20)), [box(left, top - 90, left + 90, top)]
    rotated = rioxarray.open_rasterio(path)
    assert raster.zonal(rotated, zones, **options)[0]["sum"] == raster.zonal(path, zones, **options)[0]["sum"] > 0
    with pytest.raises(ValueError, match="cut from a rotated grid"):
        raster.zonal(rotated[:, 2:], zones, **options)


@pytest.mark.parametrize(
    "affine",
    [UTM, Affine(1, 0, 0, 0, -1, 4), Affine(1, 0, 0, 0, 1, 0), Affine(2, 0, 1, 0, 2, 0), UTM @ Affine.rotation(30)],
)
def test_six_numbers_in_either_order(affine):
    ring = [affine @ corner for corner in [(1, 1), (3, 1), (3, 4), (1, 4), (1, 1)]]
    zones, options = [{"type": "Polygon", "coordinates": [ring]}], {"crs": 32633, "zones_crs": 32633}
    for transform in (affine, affine.to_gdal(), tuple(affine)[:6], list(affine)):
        [record] = raster.zonal(SMALL, zones, transform=transform, **options)
        assert record["sum"] == pytest.approx(SMALL[1:4, 1:3].sum())


def test_transforms_that_place_nothing_are_refused():
    for transform, cause in [((1, 2, 3), "not 3 numbers"), ((0,) * 6, "no area"), ((np.nan,) * 6, "not finite")]:
        with pytest.raises(ValueError, match=cause):
            raster.stats(SMALL, transform=transform)


SHIFTED = "+proj=utm +zone=33 +ellps=intl +towgs84=500,-300,200 +units=m"


@pytest.mark.parametrize(("system", "lon", "lat"), [("EPSG:9473", 135, -25), (SHIFTED, 15, 45), ("ESRI:54052", 20, 40)])
def test_crs_objects_lose_nothing(system, lon, lat, box):
    x, y = pyproj.Transformer.from_crs(4326, system, always_xy=True).transform(lon, lat)
    place = {"transform": Affine(10, 0, x - 35, 0, -10, y + 25)}
    for crs in (pyproj.CRS(system), rasterio.CRS.from_user_input(system)):
        [record] = raster.zonal(SMALL, [box(lon, lat, lon + 1e-6, lat + 1e-6)], crs=crs, **place)
        assert record["min"] == record["max"] == SMALL[2, 3]


def test_a_grid_mapping_without_wkt(box):
    system = pyproj.CRS("+proj=lcc +lat_1=30 +lat_2=60 +lat_0=40 +lon_0=-97 +datum=WGS84")
    mapping = {key: value for key, value in system.to_cf().items() if key != "crs_wkt"}
    coordinates = {"y": 20.0 - 10 * np.arange(4), "x": 10.0 * np.arange(6) - 30, "lambert": ((), 0, mapping)}
    array = xr.DataArray(SMALL, coordinates, ("y", "x"), attrs={"grid_mapping": "lambert"})
    assert raster.zonal(array, [box(-97, 40, -97 + 1e-6, 40 + 1e-6)])[0]["max"] == SMALL[2, 3]
    with pytest.warns(raster.RasterWarning, match="decode_coords"):
        raster.zonal(array.drop_vars("lambert"), [box(0, 0, 9, 9)])


def test_no_chunk_decides_what_system_the_zones_are_in(box):
    # In metres these numbers would fit the chunk at the origin, and in degrees they fit another.
    options = {"transform": Affine(1e6, 0, -18e6, 0, -1e6, 9e6), "crs": "ESRI:54009"}
    for zone in (box(10, 50, 11, 51), box(10, 50, 3e6, 2e6)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", raster.RasterWarning)
            [whole] = raster.zonal(WORLD, [zone], **options)
            said = [str(warning.message) for warning in caught]
            [chunked] = treefold.dask.zonal(da.from_array(WORLD, 2), [zone], **options).compute()
        assert whole["count"] > 0 and chunked == pytest.approx(whole)
        assert [str(warning.message) for warning in caught] == said * 2


def test_zones_in_a_named_system_have_no_place_on_a_bare_array(box):
    for data in (WORLD, da.from_array(WORLD, 5)):
        with pytest.raises(ValueError, match="not georeferenced"), warnings.catch_warnings(action="ignore"):
            treefold.dask.zonal(data, [box(0, 0, 9, 9)], zones_crs=4326).compute()


def test_an_expression_runs_on_every_date(tif, box):
    cube = RNG.integers(0, 99, (3, 4, 6)).astype("i2")
    expected = [(band, int((date - SMALL).sum())) for band, date in enumerate(cube, 1)]
    path, level = tif(cube), tif(SMALL)
    zones = {"zones": [box(0, 0, 6e5, 6e6)], "zones_crs": 32633}
    for data in (path, rioxarray.open_rasterio(path).rename(band="time").transpose("y", "time", "x")):
        inputs = {"t": data, "level": level}
        lazy = treefold.dask.zonal(inputs, **zones, expr="t - level")
        for rows in (
            raster.stats(inputs, expr="t - level"),
            raster.zonal(inputs, **zones, expr="t - level"),
            lazy.compute(),
        ):
            assert [(row["band"], row["sum"]) for row in rows] == expected
        [row] = raster.stats({"t": (data, 3), "level": level}, expr="t - level")
        assert (row["band"], row["sum"]) == (None, expected[2][1])
    with pytest.raises(ValueError, match="a has 3, b has 2"):
        raster.stats({"a": cube, "b": cube[:2]}, expr="a + b")
    dated = xr.DataArray(cube, {"time": [1, 2, 3]}, ("time", "y", "x"))
    with pytest.raises(ValueError, match="dates of a and b differ"):
        raster.stats({"a": dated, "b": dated[::-1]}, expr="a + b")


def test_an_input_that_nothing_reads_changes_nothing():
    scene = xr.Dataset({"red": GLOBE, "nir": GLOBE * 3, "cube": GLOBE.expand_dims(time=2), "bounds": ("n", [1, 2])})
    [record] = raster.stats(scene, expr="ndvi")
    assert (record["band"], record["mean"]) == (None, 0.5)


def test_unknown_dimensions_in_different_orders_do_not_meet():
    square = xr.DataArray(WORLD[:4, :4], dims=("a", "b"))
    with pytest.raises(ValueError, match="different orders"):
        raster.stats({"p": square, "q": square.T}, expr="p - q")


def test_coordinates_in_a_unit_of_their_own(sums):
    def grid(unit, crs):
        coordinates = {"y": ("y", 1.5 - np.arange(4), {"units": unit}), "x": ("x", np.arange(6) - 2.5, {"units": unit})}
        return xr.DataArray(SMALL, coordinates, attrs={"crs": crs})

    for crs in ("EPSG:3413", "+proj=stere +lat_0=90 +lat_ts=70 +lon_0=-45 +datum=WGS84 +units=km"):
        assert sums(grid("km", crs), (0, 0, 2000, 1000), zones_crs=3413) == pytest.approx(SMALL[1, 3:5].sum())
    with pytest.raises(ValueError, match="radians"):
        sums(grid("rad", "+proj=geos +h=35786023"), (0, 0, 1, 1))


def test_weights_and_labels_in_every_form_keep_their_own_place(tif, box):
    weights, labels = RNG.integers(0, 9, (4, 6)).astype("i2"), RNG.integers(0, 3, (8, 12)).astype("u1")
    weights_path = tif(weights, nodata=0, scalings=[(0.5, 1)])
    labels_path = tif(labels, UTM @ Affine.scale(0.5), nodata=0)
    physical = np.where(weights == 0, 0, weights * 0.5 + 1)
    fine = np.kron(SMALL * physical, np.ones((2, 2))) / 4
    for form in (str, rasterio.open, rioxarray.open_rasterio, lambda path: rioxarray.open_rasterio(path)[:, ::-1]):
        options = {"weights": form(weights_path), "transform": UTM, "crs": 32633}
        lazy = treefold.dask.zonal(SMALL, form(labels_path), "weighted_sum", **options)
        for rows in (raster.zonal(SMALL, form(labels_path), "weighted_sum", **options), lazy.compute()):
            assert {row["label"]: row["weighted_sum"] for row in rows} == {n: fine[labels == n].sum() for n in (1, 2)}
    [record] = raster.zonal(tif(SMALL), [box(0, 0, 6e5, 6e6)], weights=weights_path, zones_crs=32633)
    assert record["weighted_sum"] == (SMALL * physical).sum()
    elsewhere = rioxarray.open_rasterio(tif(weights, UTM @ Affine.translation(1, 0)))
    with pytest.raises(ValueError, match="not on one grid"):
        raster.zonal(SMALL, [box(0, 0, 6e5, 6e6)], weights=elsewhere, transform=UTM, crs=32633, zones_crs=32633)
    rows = raster.zonal(tif(SMALL), np.ma.masked_equal(weights, 0), transform=UTM, crs=32633)
    assert {row["label"]: row["sum"] for row in rows} == {n: SMALL[weights == n].sum() for n in set(weights.flat) - {0}}


def test_totals_across_grids(tif):
    finer = RNG.integers(0, 2, (8, 12)).astype("u1")
    inputs, shares = {"p": tif(SMALL), "d": tif(finer, UTM @ Affine.scale(0.5))}, finer.reshape(4, 2, 6, 2).mean((1, 3))
    [record] = raster.stats(inputs, expr="p", where="d == 1", histogram=3, range=(0, 1000))
    assert (record["count"], record["sum"]) == (shares.sum(), (SMALL * shares).sum())
    assert record["histogram"].counts.tolist() == np.histogram(SMALL, 3, (0, 1000), weights=shares)[0].tolist()
    with pytest.warns(raster.RasterWarning, match="resample"):
        assert raster.stats(inputs, expr="p * d")[0]["sum"] is None
    for resample, parts in [("sum", 1), ({"p": "sum"}, 1), ("p=sum", 1), ("nearest", 4)]:
        assert raster.stats(inputs, expr="p * d", resample=resample)[0]["sum"] == parts * (SMALL * shares).sum()
    with pytest.raises(ValueError, match="sideways"):
        raster.stats(inputs, expr="p * d", resample="sideways")
