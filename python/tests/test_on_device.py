"""Statistics that stay on the device."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treefold


@pytest.mark.parametrize(("dtype", "result"), [("float32", "float32"), ("int16", "float64"), ("float64", "float64")])
def test_quantiles_and_the_median_are_numpys_and_nothing_is_read(ctx, sample, dtype, result):
    data = sample(dtype, (40, 25), hidden=3)
    x, q = ctx.array(data), [[0, 0.02], [0.5, 0.987]]
    values = data.compressed().astype("f8")
    before = ctx.counters()["bytes_downloaded"]
    pairs = [
        (x.quantiles(q, to_array=True), np.quantile(values, q)),
        (x.quantiles(0.3, method="higher", to_array=True), np.quantile(values, 0.3, method="higher")),
        (x.median(to_array=True), np.median(values)),
        (x.median(nodata=(-9, 0), mask=x < 7, to_array=True), np.median(values[(values > 0) & (values < 7)])),
        (x.median(mask=x > 99, to_array=True), np.float64("nan")),
    ]
    assert ctx.counters()["bytes_downloaded"] == before
    for got, want in pairs:
        assert_array_equal(got.numpy(), np.asarray(want, result), strict=True)
    for bad in ({"q": 1.5}, {"q": 0.5, "method": "best"}):
        with pytest.raises(ValueError, match=r"1\.5|best"):
            x.quantiles(**bad, to_array=True)


def test_a_recorded_stretch_follows_each_frame(sample):
    gpu = treefold.Context("gpu")
    frame = gpu.zeros((30, 40))

    def stretch():
        low, high = frame.quantiles([0.02, 0.98], to_array=True)
        return frame.clip(low, high)

    recording = gpu.record(stretch)
    for seed in range(3):
        frame[...] = data = sample("float32", frame.shape, seed)
        assert_array_equal(
            recording.run().numpy(), data.clip(*np.quantile(data.astype("f8"), [0.02, 0.98]).astype("f4"))
        )


@pytest.mark.parametrize("dtype", ["float32", "int16"])
@pytest.mark.parametrize("bins", [(7,), (5, (-2, 6)), ([-9, 0, 0.5, 8],)])
def test_a_histogram_is_numpys_and_nothing_is_read(ctx, sample, dtype, bins):
    data = sample(dtype, (40, 25), hidden=99)
    values = data.compressed().astype("f8")
    x, before = ctx.array(data), ctx.counters()["bytes_downloaded"]
    counts, edges = x.histogram(*bins, nodata=(1, 2), to_array=True)
    assert ctx.counters()["bytes_downloaded"] == before
    want = np.histogram(values[(values < 1) | (values > 2)], *bins)
    assert_array_equal(counts.numpy(), want[0].astype("u4"), strict=True)
    assert_array_equal(edges.numpy(), want[1])


def test_a_recorded_histogram_finds_each_frames_range(sample):
    gpu = treefold.Context("gpu")
    frame = gpu.zeros((30, 40))
    recording = gpu.record(lambda: frame.histogram(6, to_array=True))
    for seed in range(3):
        frame[...] = data = sample("float32", frame.shape, seed) * (seed + 1)
        for got, want in zip(recording.run(), np.histogram(data.astype("f8"), 6), strict=True):
            assert_array_equal(got.numpy(), want)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_statistics_are_numpys_and_nothing_is_read(ctx, axis):
    data = np.random.default_rng(1).integers(0, 9, (40, 25)).astype("f4")
    data[3, 4] = np.nan
    x, before = ctx.array(data), ctx.counters()["bytes_downloaded"]
    got = x.stats(axis, nodata=8, to_array=True, dtype="float32", ddof=1)
    assert ctx.counters()["bytes_downloaded"] == before
    values = np.where(data == 8, np.nan, data.astype("f8"))
    want = [np.isfinite(values).sum(axis), np.isnan(data).sum(axis)]
    want += [figure(values, axis) for figure in (np.nanmin, np.nanmax, np.nansum, np.nanmean)]
    want += [figure(values, axis, ddof=1) for figure in (np.nanvar, np.nanstd)]
    assert_array_equal(got.numpy(), np.array(want, "f4"), strict=True)
    with pytest.raises(ValueError, match="to_array"):
        x.stats(axis, ddof=1)


def test_recorded_exact_results_follow_each_frame():
    gpu = treefold.Context("gpu")
    frame = gpu.zeros((30, 40))
    recording = gpu.record(lambda: (frame.stats(to_array=True), frame.sum(0, exact=True)))
    for seed in range(2):
        frame[...] = data = np.random.default_rng(seed).integers(0, 1 << 24, frame.shape).astype("f4")
        figures, sums = recording.run()
        assert figures.tolist()[5] == data.mean(dtype="f8")
        assert_array_equal(sums.numpy(), data.sum(0, dtype="f8").astype("f4"))


def test_statistics_count_nans_that_are_nodata_and_run_by_segments(ctx):
    x, segments = ctx.array([1, np.nan, 3, 5], "f4"), treefold.Segments.from_offsets([0, 2, 4])
    assert x.stats(nodata=np.nan, to_array=True).tolist()[:2] == [3, 1]
    assert x.stats(0, nodata=np.nan).item().nan_count == 1
    assert x.stats(segments=segments, nodata=5, to_array=True).tolist()[:2] == [[1, 1], [1, 0]]
    assert [summary.mean for summary in x.stats(segments=segments)] == [1, 4]
    for call in (x.sum, x.stats):
        with pytest.raises(TypeError, match="Segments"):
            call(segments=[0])
