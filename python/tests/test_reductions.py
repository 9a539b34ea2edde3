import inspect
import math
import pickle

import numpy as np
import pytest

import treefold
from treefold import _native

REFERENCES = {
    "sum": np.sum,
    "product": np.prod,
    "min": np.min,
    "max": np.max,
    "min_max": lambda a: (a.min(), a.max()),
    "all": np.all,
    "any": np.any,
    "count_nonzero": np.count_nonzero,
    "mean": np.mean,
    "variance": np.var,
    "std": np.std,
    "norm": np.linalg.norm,
}


def test_each_row_of_the_crates_table_is_a_method():
    for name, _, parameter, _ in _native.reductions():
        method = getattr(treefold.Array, name)
        assert method.__doc__ and (not parameter or parameter[0] in inspect.signature(method).parameters)
    assert {row[0] for row in _native.reductions()} >= {*REFERENCES, "argmin", "argmax"}


@pytest.mark.parametrize("name", [*REFERENCES, "argmin", "argmax"])
def test_every_reduction_takes_every_option_on_every_domain(ctx, sample, name):
    a, keep = sample("f4", (3, 9), hidden=99), sample("i4", (3, 9), 1) > -7
    a[0, 1], a[1, 2], a[2, 0] = np.nan, -77, 0
    kept = np.ma.masked_where(~keep | np.isnan(a.data) | (a.data == -77), a).astype("f8")
    options = {"skip_nan": True, "nodata": -77, "mask": keep}

    def reference(part):
        return getattr(part, name)() if name.startswith("arg") else REFERENCES[name](part.compressed())

    def check(got, want):
        np.testing.assert_allclose(np.asarray(got, "f8"), want, rtol=1e-5)

    method, rows = getattr(ctx.array(a), name), np.transpose([reference(row) for row in kept])
    check(method(**options), reference(kept))
    check(method(axis=1, **options), rows)
    check(method(axis=-1, keepdims=True, **options), rows[..., None])
    check(method(keepdims=True, **options), np.asarray(reference(kept))[..., None, None])
    for out in (ctx.full(rows.shape, math.nan, "f8"), np.full(rows.shape, math.nan)):
        assert method(axis=1, out=out, **options) is out
        check(out, rows)
    flat, segments = getattr(ctx.array(a.ravel()), name), treefold.Segments.from_offsets([0, 9, 18, 27])
    by_segments = flat(segments=segments, **options | {"mask": keep.ravel()})
    check(by_segments, rows + [0, 9, 18] if name.startswith("arg") else rows)


def test_exact_results_along_an_axis_are_rounded_once(ctx):
    a = np.random.default_rng(0).standard_normal((3, 50)) * 10.0 ** np.arange(-25, 25)
    assert ctx.array(a).sum(1, exact=True).tolist() == [math.fsum(row) for row in a]


def test_results_without_a_value_are_masked(ctx, same):
    a = np.ma.array([[1, 2], [3, 4]], "f4", mask=[[1, 1], [0, 1]])
    for name in ("min", "max", "mean", "std"):
        same(getattr(ctx.array(a), name)(1), getattr(a, name)(1).astype("f4"))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_whole_extremes_without_a_value_are_nan(ctx, dtype):
    x = ctx.array(np.ma.array([1, 2], dtype, mask=True))
    assert np.isnan([x.min(), x.max(skip_nan=True), *x.min_max(), x.mean(), ctx.zeros(2, dtype).max(nodata=0)]).all()
    for call in (x.argmin, ctx.zeros(0, dtype).min):
        with pytest.raises(ValueError, match="no values"):
            call()


def test_counts_are_signed(ctx):
    x = ctx.array([[1, 0], [2, 3]], "u1")
    for counts in (x.count_nonzero(0), (x > 0).sum(0)):
        assert (counts.dtype, (counts - 2).tolist()) == ("i8", [0, -1])


def test_bad_options_are_refused(ctx):
    x = ctx.zeros((2, 3))
    cases = [
        (TypeError, "ddof", lambda: x.sum(ddof=1)),
        (ValueError, "ddof", lambda: x.std(ddof=-1)),
        (ValueError, "not both", lambda: x.sum(0, segments=treefold.Segments.from_offsets([0, 1]))),
        (ValueError, "shape", lambda: x.sum(0, out=ctx.zeros((2, 3)))),
        (TypeError, "cast", lambda: x.sum(0, out=ctx.zeros(3, "i4"))),
        (TypeError, "out", lambda: x.sum(0, out=[0, 0, 0])),
    ]
    for kind, words, call in cases:
        with pytest.raises(kind, match=words):
            call()


def test_stats_run_along_axes(ctx, sample):
    a = sample("i2", (2, 5, 3), hidden=99)
    x = ctx.array(a)
    assert x.stats(1, nodata=2).tolist() == [[treefold.stats(a[i, :, k], nodata=2) for k in range(3)] for i in range(2)]
    kept = x.stats((0, -1), keepdims=True)
    assert kept.shape == (1, 5, 1) and [each.mean for each in kept.flat] == a.mean((0, 2)).tolist()


def test_segments_stream_and_their_summaries_pickle(ctx, sample):
    a, segments = sample("f4", 40, hidden=99), treefold.Segments.from_runs([[(0, 30, 0.5)], [], [(5, 9), (20, 40)]])
    stream, buffer = ctx.segmented_stream("f4", segments, nodata=(8, 9)), a[:10].copy()
    for start in range(0, 40, 10):
        buffer[:] = a[start : start + 10]
        stream.push(buffer if start else ctx.array(buffer).reshape(2, 5))
        with pytest.raises(TypeError):
            stream.push(np.ones(3, "i4"))
    summaries, kept = stream.finish(), np.ma.masked_inside(a, 8, 9).astype("f8")
    assert summaries == ctx.array(a).segmented_stats(segments, nodata=(8, 9)) == pickle.loads(pickle.dumps(summaries))
    assert summaries[0].sum == math.fsum(kept[:30].compressed()) / 2
    with pytest.raises(ValueError, match="finished"):
        stream.push(a)
