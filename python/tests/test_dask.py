import os
import queue
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import treefold
import treefold.dask
from treefold import _selection, _zones

SAMPLE = Path(__file__).parents[2] / "data/sample.tif"
Q = [0.02, 0.5, 0.98]
X = np.exp(np.random.default_rng(1).uniform(-30, 30, (300, 400))).astype("f4") - 1
X[5, :9] = np.nan


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster, set_as_default=False) as client:
        for worker, device in zip(client.nthreads(), ["gpu", "cpu"], strict=True):
            client.run(lambda device: treefold.set_default_context(treefold.Context(device)), device, workers=[worker])
        yield client


def assert_same_bits(client, x):
    summary, ranks = client.gather(client.compute([treefold.dask.stats(x), treefold.dask.quantiles(x, Q)]))
    assert summary.to_json() == treefold.stats(X).to_json()
    assert_array_equal(ranks, np.nanquantile(X.astype("f8"), Q))


def test_a_gpu_worker_and_a_cpu_worker_give_the_bits_of_one_process(client):
    for chunks in [(300, 400), (37, 400), (64, 50)]:
        assert_same_bits(client, da.from_array(X, chunks) * 1)
    held = client.persist(da.from_array(X, 100) * 1)
    for x in (held, held * 1, held[::-1].rechunk(150)):
        assert_same_bits(client, x)
    counters = client.run(lambda: treefold.default_context().counters()).values()
    assert sorted((worker["gpu_calls"] > 0, worker["cpu_calls"] > 0) for worker in counters) == [
        (False, True),
        (True, False),
    ]


def test_a_worker_killed_mid_run_changes_nothing(client, tmp_path):
    def die_once(block, block_id=None):
        if block_id == (2, 1) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    assert_same_bits(client, da.from_array(X, 64).map_blocks(die_once, meta=X[:0, :0]))
    assert (tmp_path / "died").exists()


def test_a_workers_warnings_reach_the_client(client, tif, box):
    path, zones = tif(np.ones((9, 9), "u1")), [box(0, 0, 6e5, 6e6), {"type": "Point", "coordinates": (0, 0)}]
    lazy = rioxarray.open_rasterio(path, chunks=4)
    graphs = [treefold.dask.stats(path, nodata=-1), treefold.dask.zonal(lazy, zones, zones_crs=32633)]
    heard = queue.Queue()
    with warnings.catch_warnings():
        warnings.simplefilter("always", treefold.raster.RasterWarning)
        warnings.showwarning = lambda message, category, *_: (
            category is treefold.raster.RasterWarning and heard.put(message)
        )
        summary, records = client.gather(client.compute(graphs))
        messages = [str(heard.get(timeout=60)) for _ in graphs]
    assert summary.sum == records[0]["sum"] == 81
    assert any("cannot hold nodata" in each for each in messages) and any("polygon" in each for each in messages)


def test_a_worker_places_the_zones_once(box, monkeypatch):
    opened, original = [], _zones.Polygons.open
    monkeypatch.setattr(_zones.Polygons, "open", lambda zones: opened.append(zones) or original(zones))
    lazy = treefold.dask.zonal(da.ones((40, 40), chunks=5), [box(0, 0, 30, 20)], transform=(0, 1, 0, 40, 0, -1))
    assert (lazy.compute()[0]["count"], len(opened)) == (600, 1)


def test_nothing_runs_before_compute():
    def fail(block):
        raise RuntimeError("computed")

    lazy = treefold.dask.quantiles(da.from_array(X).map_blocks(fail, meta=X[:0, :0]), Q)
    with pytest.raises(RuntimeError, match="computed"):
        lazy.compute()


def test_files_and_data_arrays_agree_with_numpy():
    with rasterio.open(SAMPLE) as file:
        values = file.read(1, masked=True).compressed().astype("f8")
    for source, copies in [([SAMPLE, SAMPLE], 2), (rioxarray.open_rasterio(SAMPLE, chunks=100)[0], 1)]:
        assert treefold.dask.stats(source).compute().sum == copies * values.sum()
        counts = treefold.dask.histogram(source, 7).compute().counts
        assert_array_equal(counts, copies * np.histogram(values, 7)[0])
        ranks = treefold.dask.quantiles(source, Q).compute()
        assert_array_equal(ranks, np.quantile(np.tile(values, copies), Q))


def test_zones_across_chunks_have_the_bits_of_one_piece():
    with rasterio.open(SAMPLE) as file:
        left, bottom, right, top = file.bounds
        crs = file.crs
    triangle = {
        "type": "Polygon",
        "coordinates": [[(left + 3, bottom), (right, bottom + 7), (left, top), (left + 3, bottom)]],
    }
    names = ["count", "mean", "std", "min", "max", "median", "p90", "variety", "majority", "fractions"]
    [whole] = treefold.raster.zonal(SAMPLE, [triangle], names, band=2, zones_crs=crs)
    assert treefold.dask.zonal([SAMPLE] * 2, [triangle], names, band=2, zones_crs=crs).compute() == [whole] * 2
    lazy = rioxarray.open_rasterio(SAMPLE, chunks={"y": 90, "x": 110})
    [chunked] = treefold.dask.zonal(lazy, [triangle], names, band=2, zones_crs=crs).compute()
    assert [chunked[name] for name in names] == [whole[name] for name in names]


PLACE = {"transform": (0, 1, 0, 300, 0, -1)}
WEIGHTS = np.random.default_rng(2).uniform(0, 9, X.shape)
FIGURES = "count sum std median p2 weighted_mean weighted_std"


def test_workers_merge_percentiles_and_weights_to_the_bit(client):
    corners = np.random.default_rng(3).uniform(-40, 440, (12, 3, 2)).tolist()
    zones = [{"type": "Polygon", "coordinates": [[*ring, ring[0]]]} for ring in corners]
    cube = np.stack([X, X[::-1], -X])
    whole = treefold.raster.zonal(cube, zones, FIGURES, weights=WEIGHTS, ddof=1, **PLACE)
    for chunks, weights in [((2, 64, 150), WEIGHTS), ((3, (100, 0, 200), 400), da.from_array(WEIGHTS, 77))]:
        lazy = treefold.dask.zonal(da.from_array(cube, chunks), zones, FIGURES, weights=weights, ddof=1, **PLACE)
        assert client.compute(lazy).result() == whole


def test_labels_in_chunks_agree_with_numpy():
    labels = np.ma.masked_equal(np.random.default_rng(4).integers(-3, 40, X.shape), 0)
    records = treefold.dask.zonal(da.from_array(X, 128), labels, "count median").compute()
    assert [record["label"] for record in records] == [label for label in range(-3, 40) if label]
    for record in records:
        values = X[(labels.data == record["label"]) & ~np.isnan(X)]
        assert (record["count"], record["median"]) == (values.size, np.quantile(values, 0.5, method="inverted_cdf"))


def test_the_companions_of_chunks_are_arrays_of_their_shape(box):
    for weights, cause in [(WEIGHTS[::2, ::2], "have its shape"), (SAMPLE, "open it as one")]:
        with pytest.raises(ValueError, match=cause):
            treefold.dask.zonal(da.from_array(X, 128), [box(0, 0, 9, 9)], weights=weights, **PLACE)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)])
def test_chunks_lose_their_rounding_to_the_grid_of_exact_weights(box, rows):
    left, top, step = 10.1234567, 50.7654321, 0.00123456
    x, y = left + step * (np.arange(400) + 0.5), top - step * (np.arange(300) + 0.5)
    weights = xr.DataArray(WEIGHTS, {"y": y, "x": x}, ("y", "x"))
    values = xr.DataArray(X, {"y": y.astype("f4"), "x": x.astype("f4")}, ("y", "x"))[rows]
    zones = [box(10.2, 50.5, 10.5, 50.7)]
    whole = treefold.raster.zonal(values, zones, FIGURES, weights=weights)
    assert whole[0]["count"] == pytest.approx(0.3 * 0.2 / step**2, rel=1e-8)
    assert treefold.dask.zonal(values.chunk(128), zones, FIGURES, weights=weights).compute() == whole


def test_what_opening_chunks_warns_of_is_said_once(box, monkeypatch):
    original, heard = _selection.Selection.open, []

    def doubtful(*arguments):
        sources, companions, messages = original(*arguments)
        return sources, companions, [*messages, "a doubt"]

    monkeypatch.setattr(_selection.Selection, "open", doubtful)
    monkeypatch.setattr("treefold.dask._zonal.warn_from_task", heard.extend)
    with pytest.warns(treefold.raster.RasterWarning, match="cannot hold nodata"):
        lazy = treefold.dask.zonal(da.ones((300, 4), dtype="u1", chunks=99), [box(0, 0, 2, 2)], nodata=-1, **PLACE)
    assert (lazy.compute()[0]["count"], heard) == (4, ["a doubt"])
