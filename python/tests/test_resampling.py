"""Resizing against GDAL and SciPy, and sampling against SciPy."""

import numpy as np
import pytest
import rasterio
from scipy import ndimage

MODES = {"constant": "grid-constant", "clamp": "nearest", "reflect": "reflect", "mirror": "mirror", "wrap": "grid-wrap"}
ORDERS = {"nearest": 0, "bilinear": 1}

edges = pytest.mark.parametrize("edge", MODES)


@pytest.mark.parametrize("method", ["nearest", "bilinear", "cubic", "lanczos", "average"])
def test_a_resize_is_gdals(ctx, sample, same, tif, method):
    a = sample("f4", (2, 23, 31))
    with rasterio.open(tif(a)) as file:
        for shape in [(9, 13), (7, 5), (57, 65), (11, 47)]:
            same(
                ctx.array(a).resize(shape, method),
                file.read(out_shape=(2, *shape), resampling=rasterio.enums.Resampling[method]),
                1e-4,
            )


def test_whole_blocks_have_numpys_statistics_without_what_is_masked(ctx, sample, same):
    a = sample("u1", (12, 10), hidden=99)
    a[:3, :2] = np.ma.masked
    x, blocks = ctx.array(a), a.reshape(4, 3, 5, 2).transpose(0, 2, 1, 3).reshape(4, 5, 6)
    same(
        (x.resize((4, 5), "average"), x.resize((4, 5), "sum")),
        (blocks.mean(2).astype("f4"), blocks.sum(2).astype("f4")),
    )
    modes = (blocks[..., None] == np.arange(10)).sum(2).argmax(2).astype("u1")
    same(x.resize((4, 5), "mode"), np.ma.array(modes, mask=blocks.count(2) == 0))
    same(x.resize(5, "sum"), a.reshape(12, 5, 2).sum(2).astype("f4"))


@edges
def test_an_enlargement_is_scipys_zoom(ctx, sample, same, edge):
    a = sample("f4", (5, 6))
    want = ndimage.zoom(a, (13 / 5, 3), order=1, mode=MODES[edge], cval=2, grid_mode=True)
    same(ctx.array(a).resize((13, 18), edge=edge, constant=2 if edge == "constant" else None), want)


@edges
@pytest.mark.parametrize("method", ORDERS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_samples_are_scipys(ctx, sample, same, edge, method, dtype):
    a, points = sample(dtype, (2, 5, 6)), 3 * sample("f8", (2, 9, 21), seed=1)
    want = np.stack([ndimage.map_coordinates(each, points, None, ORDERS[method], MODES[edge], 2) for each in a])
    got = ctx.array(a).sample(
        ctx.array(points[0]), points[1], method, edge=edge, constant=2 if edge == "constant" else None
    )
    same(got, want, 1e-5 if dtype == "f4" else 1e-12)


def test_a_sample_skips_what_is_masked_or_outside(ctx, sample, same):
    a, points = sample("f4", (5, 6), hidden=np.nan), 2.5 + sample("f8", (2, 300), seed=1) / 2
    sums, shares = (
        ndimage.map_coordinates(each, points, "f8", 1, "grid-constant") for each in (a.filled(0), 1.0 - a.mask)
    )
    is_outside = (points < -0.5).any(0) | (points[0] >= 4.5) | (points[1] >= 5.5)
    same(ctx.array(a).sample(*points), np.ma.masked_where(is_outside, np.ma.divide(sums, shares)).astype("f4"), 1e-4)


def test_cells_at_the_centres_of_a_resize_give_that_resize(ctx, sample, same):
    x = ctx.array(sample("u1", (15, 20)))
    rows, columns = (np.arange(6)[:, None] + 0.5) * 2.5 - 0.5, (np.arange(5) + 0.5) * 4 - 0.5
    for method in ("nearest", "bilinear", "cubic", "lanczos", "average", "mode", "sum"):
        same(x.sample(rows, columns, method, cell=(2.5, 4)), x.resize((6, 5), method).numpy())


def test_wrong_arguments_are_refused(ctx):
    x = ctx.zeros((4, 4))
    for call, error, cause in [
        (lambda: x.resize((2, 2), "linear"), ValueError, "bilinear"),
        (lambda: x.resize((2, -2)), ValueError, "negative"),
        (lambda: x.resize((2, 2.5)), TypeError, "integer"),
        (lambda: x.resize((2, 2, 2)), ValueError, "one or two"),
        (lambda: x.resize(2, edge="wrap", constant=1), ValueError, "constant"),
        (lambda: x.sample([1, 2], [1, 2, 3]), ValueError, "broadcast"),
        (lambda: x.sample(1, 1, cell=0), ValueError, "cell"),
        (lambda: x[0].sample(1, 1), ValueError, "2 axes"),
    ]:
        with pytest.raises(error, match=cause):
            call()
