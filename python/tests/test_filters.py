"""Filters against scipy.ndimage, and padding, rolling and convolution against NumPy."""

import warnings

import numpy as np
import pytest
from scipy import ndimage

import treefold

MODES = {"constant": "constant", "clamp": "nearest", "reflect": "reflect", "mirror": "mirror", "wrap": "wrap"}
PADS = {"constant": "constant", "clamp": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}
SIZES = [(3, 3), (4, 2), (1, 6), (7, 5), (25, 32)]
"""The last is more than twice the array."""
SHAPE = (9, 13)

edges = pytest.mark.parametrize("edge", MODES)


def beyond(edge):
    """Our keywords, and SciPy's."""
    return {"edge": edge, "constant": 2 if edge == "constant" else None}, {"mode": MODES[edge], "cval": 2}


def windows(a, size, edge):
    """Each element's window in float64, along a last axis, with NaN for what is masked."""
    widths = [(side // 2, (side - 1) // 2) for side in size]
    constant = {"constant_values": 2} if edge == "constant" else {}
    padded = np.pad(np.ma.filled(a.astype("f8"), np.nan), widths, PADS[edge], **constant)
    return np.lib.stride_tricks.sliding_window_view(padded, size).reshape(*a.shape, -1)


def majority(window):
    values, counts = np.unique(window[~np.isnan(window)], return_counts=True)
    return values[counts.argmax()] if values.size else np.nan


@edges
def test_correlations_are_scipys(ctx, sample, same, edge):
    a, (ours, theirs) = sample("f4", SHAPE), beyond(edge)
    x = ctx.array(a)
    for size in SIZES:
        kernel = sample("f4", size, seed=1) / np.float32(9 * max(size))
        column, row = kernel[:, 0], kernel[0]
        for name in ("correlate", "convolve"):
            line, plane = getattr(ndimage, f"{name}1d"), getattr(ndimage, name)
            same(getattr(x, name)(ctx.array(kernel), **ours), plane(a, kernel, **theirs))
            same(getattr(x, f"{name}_separable")(column, row, **ours), plane(a, np.outer(column, row), **theirs))
            same(getattr(x, name)(row, **ours), line(a, row, **theirs))
            same(getattr(x, name)(column, axes=0, **ours), line(a, column, 0, **theirs))


@edges
def test_gaussians_and_sobels_are_scipys(ctx, sample, same, edge):
    a, (ours, theirs) = sample("f4", SHAPE), beyond(edge)
    x = ctx.array(a)
    for sigma in (0.7, (2, 0), (1.5, 9)):
        same(x.gaussian(sigma, **ours), ndimage.gaussian_filter(a, sigma, **theirs))
    # SciPy puts a constant around the differences too, so only 0 gives the same.
    for axis in (0, -1):
        same(x.sobel(axis, edge=edge), ndimage.sobel(a, axis, mode=MODES[edge]))


@edges
@pytest.mark.parametrize(("dtype", "sizes"), [("u1", [(4, 2), (7, 5)]), ("f4", [(3, 3), SIZES[-1]])])
def test_focal_statistics_are_scipys(ctx, sample, same, edge, dtype, sizes):
    a, (ours, theirs) = sample(dtype, SHAPE), beyond(edge)
    x = ctx.array(a)
    for size in sizes:
        every = windows(a, size, edge)
        same(x.focal("min", size, **ours), ndimage.minimum_filter(a, size, **theirs))
        same(x.focal("max", size, **ours), ndimage.maximum_filter(a, size, **theirs))
        same(x.focal("mean", size, **ours), ndimage.uniform_filter(a.astype("f4"), size, **theirs))
        same(x.focal("median", size, **ours), ndimage.median_filter(a, size, **theirs))
        same(x.focal("majority", size, **ours), np.apply_along_axis(majority, -1, every).astype(dtype))
        same(x.focal("std", size, ddof=1, **ours), every.std(-1, ddof=1).astype("f4"))
        same(x.focal("sum", size, **ours), every.sum(-1).astype(a.sum().dtype), rtol=1e-4)
    footprint = sample("?", (sizes[0][0], 5))
    for op, scipys in (("min", ndimage.minimum_filter), ("median", ndimage.median_filter)):
        same(x.focal(op, footprint=footprint, **ours), scipys(a, footprint=footprint, **theirs))


@edges
def test_what_is_masked_is_skipped_and_stays_masked(ctx, sample, same, edge):
    a, (ours, _) = sample("f4", SHAPE, hidden=np.inf).round(), beyond(edge)
    x = ctx.array(a)

    def masked(values):
        return np.ma.array(values.astype("f4"), mask=a.mask)

    for size in ((7, 5), (4, 2), SIZES[-1]):
        every, kernel = windows(a, size, edge), abs(sample("f4", size)) / np.float32(max(size))
        with warnings.catch_warnings(action="ignore"):
            for op in ("max", "mean", "std"):
                same(x.focal(op, size, **ours), masked(getattr(np, f"nan{op}")(every, -1)), rtol=1e-4)
            same(x.focal("majority", size, **ours), masked(np.apply_along_axis(majority, -1, every)))
            if every.shape[-1] % 2:
                same(x.focal("median", size, **ours), masked(np.nanmedian(every, -1)))
            means = np.nansum(every * kernel.ravel(), -1) / (~np.isnan(every) @ kernel.ravel())
            same(x.correlate(kernel / kernel.sum(), **ours), masked(means))
            same(x.focal("max", size, fill_gaps=True, **ours), np.ma.masked_invalid(np.nanmax(every, -1).astype("f4")))


def test_the_options_of_a_window(ctx, sample, same):
    a = sample("f4", (7, 8, 3))
    x = ctx.array(a)
    same(x.gaussian(1), ndimage.gaussian_filter(a, (0, 1, 1)))
    same(x.focal("median", 3, axes=(0, 1)), ndimage.median_filter(a, (3, 3, 1)))
    same(x.focal("max", (3, 2), inside=True), ndimage.maximum_filter(a, (1, 3, 2))[:, 1:-1, 1:])
    same(x.focal("min", [5], constant=-3), ndimage.minimum_filter1d(a, 5, mode="constant", cval=-3))
    nan_means = ndimage.generic_filter(a[0], np.nanmean, 3, mode="constant", cval=np.nan)
    same(x[0].focal("mean", 3, skip_outside=True), nan_means)
    a[0, 4, 1] = np.nan
    same(ctx.array(a[0]).focal("mean", 3, skip_nan=True), ndimage.generic_filter(a[0], np.nanmean, 3))
    same(ctx.array(a[1] > 0).focal("sum", 3), ndimage.correlate((a[1] > 0).astype("i8"), np.ones((3, 3))))
    same(x[1].focal("norm", 3, p=1), ndimage.correlate(abs(a[1]), np.ones((3, 3))))


def test_wrong_windows_are_refused(ctx):
    x = ctx.zeros((4, 4))
    for call, error, cause in [
        (lambda: x.focal("middle", 3), ValueError, "median"),
        (lambda: x.focal("median", 3, ddof=1), TypeError, "ddof"),
        (lambda: x.focal("min"), TypeError, "size or a footprint"),
        (lambda: x.focal("min", 0), ValueError, "length"),
        (lambda: x.focal("min", -1), ValueError, "negative"),
        (lambda: x.focal("min", 2.5), TypeError, "integer"),
        (lambda: x.focal("min", (3, 3, 3)), ValueError, "one axis or two"),
        (lambda: x.focal("min", footprint=[[0, 0]]), ValueError, "true"),
        (lambda: x.gaussian(-1), ValueError, "deviation"),
        (lambda: x.gaussian(1, mode="wrap"), TypeError, "mode"),
        (lambda: x.gaussian(1, edge="nearest"), ValueError, "clamp"),
        (lambda: x.gaussian(1, edge="wrap", constant=1), ValueError, "constant"),
        (lambda: x.gaussian(1, edge="wrap", skip_outside=True), ValueError, "not both"),
        (lambda: x.sobel(2), np.exceptions.AxisError, "axis"),
        (lambda: x.correlate([]), ValueError, "length"),
        (lambda: x.pad(-1), ValueError, "negative"),
        (lambda: np.roll(x, 1, 2), np.exceptions.AxisError, "axis"),
    ]:
        with pytest.raises(error, match=cause):
            call()


@edges
def test_padding_is_numpys(ctx, sample, same, edge):
    for a in (sample("i2", (3, 4)), sample("f4", (2, 1, 5), hidden=99)):
        for widths in (2, (0, 3), [(1, 2)] * a.ndim, (13, 17)):
            want = np.pad(np.ma.getdata(a), widths, PADS[edge])
            want = np.ma.array(want, mask=np.pad(np.ma.getmaskarray(a), widths, PADS[edge]))
            for got in (ctx.array(a).pad(widths, edge), np.pad(ctx.array(a), widths, PADS[edge])):
                assert isinstance(got, treefold.Array)
                same(got, want)


def test_numpys_constants_and_rolls_stay_on_the_device(ctx, sample, same):
    a, holed = sample("i2", (3, 4)), sample("f4", hidden=99)
    for constants in (7, 2.9, (1, 2), ((1, 2), (3, 4))):
        same(np.pad(ctx.array(a), (2, 1), constant_values=constants), np.pad(a, (2, 1), constant_values=constants))
    for values in (a, holed, a[:0], a[0, :1].reshape(())):
        for shift, axis in [(2, None), (-27, None), (1, 0), (-5, -1), ((1, 2), (1, 0)), (1, (0, 0)), (0, 1)]:
            if values.ndim or axis is None:
                got = np.roll(ctx.array(values), shift, axis)
                assert isinstance(got, treefold.Array)
                same(got, np.roll(values, shift, axis))
    odd = {"mode": "reflect", "reflect_type": "odd"}
    np.testing.assert_equal(np.pad(ctx.array(a), 2, **odd), np.pad(a, 2, **odd))


@pytest.mark.parametrize("function", [np.convolve, np.correlate])
@pytest.mark.parametrize("types", [("f4", "f4"), ("f4", "f8"), ("i1", "i1"), ("i8", "u1"), ("?", "?")])
def test_numpys_convolutions_stay_on_the_device(ctx, sample, same, function, types):
    for lengths in [(20, 5), (20, 4), (4, 21), (5, 20), (6, 6), (1, 1)]:
        a, v = sample(types[0], lengths[0]), sample(types[1], lengths[1], seed=1)
        for mode in ((), ("full",), ("same",), ("valid",)):
            for got in (function(ctx.array(a), v, *mode), function(a, ctx.array(v), *mode)):
                assert isinstance(got, treefold.Array)
                same(got, function(a, v, *mode), rtol=1e-4)


def test_convolutions_of_nans_and_infinities_are_numpys(ctx):
    for a, v in [([1, np.nan, 2, 3], [1.0, 0, 1]), ([1.0, 2, 3], [np.inf, 1]), ([np.nan, 1], [1.0, 2, 3, 4])]:
        for function in (np.convolve, np.correlate):
            np.testing.assert_equal(np.asarray(function(ctx.array(a), v, "full")), function(a, v, "full"))


def test_convolutions_that_floats_would_round_or_that_are_masked_are_numpys(ctx, sample):
    large, holed = np.array([2**61 + 1, 3, 5]), sample("f4", 12, hidden=99)
    np.testing.assert_equal(np.convolve(ctx.array(large), [1, 1]), np.convolve(large, [1, 1]))
    assert np.convolve(ctx.array(holed), [1, 1]).tolist() == np.ma.convolve(holed, [1, 1]).tolist()
    with pytest.raises(ValueError, match="empty"):
        np.convolve(ctx.array(large), [])
