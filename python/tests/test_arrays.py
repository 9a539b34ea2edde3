import math
import operator
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal

import treefold

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
SHAPES = npst.array_shapes(min_dims=1, max_dims=3, max_side=6)
SMALL = st.integers(-20, 20)


def finite_arrays(dtypes):
    return st.sampled_from(dtypes).flatmap(
        lambda dtype: npst.arrays(
            dtype, SHAPES, elements=npst.from_dtype(np.dtype(dtype), allow_nan=False, allow_infinity=False)
        )
    )


@given(data=st.data(), dtype=st.sampled_from(DTYPES), order=st.sampled_from("<>"))
def test_any_layout_and_byte_order_comes_back(ctx, data, dtype, order):
    whole = data.draw(npst.arrays(np.dtype(dtype).newbyteorder(order), npst.array_shapes(min_dims=0, min_side=0)))
    x = np.asarray(whole.T[data.draw(npst.basic_indices(whole.T.shape))])
    back = np.asarray(ctx.array(x))
    assert (back.shape, back.dtype.name) == (x.shape, x.dtype.name)
    assert_array_equal(back, x)


def test_bfloat16_passes_through_ml_dtypes(ctx):
    x = np.array([1.5, -256], ml_dtypes.bfloat16)
    assert (ctx.array(x).numpy().dtype, ctx.array(x).sum()) == (x.dtype, -254.5)


@given(x=finite_arrays(["u2", "i8", "f4", "f8"]))
def test_statistics_are_those_of_exact_fractions(ctx, x):
    values = [Fraction(value) for value in x.ravel().tolist()]
    mean = sum(values) / len(values)
    variance = sum((value - mean) ** 2 for value in values) / len(values)
    summary = ctx.array(x).stats()
    assert (summary.count, summary.min, summary.max, summary.mean) == (x.size, min(values), max(values), float(mean))
    assert summary.variance() == (float(variance) if variance < 2**1024 else math.inf)
    assert treefold.stats(x.T) == summary == pickle.loads(pickle.dumps(summary))


@given(
    x=npst.arrays("f4", SHAPES, elements=st.floats(-1e6, 1e6, width=32).map(lambda value: round(value * 64) / 64)),
    bins=st.integers(1, 9),
)
def test_histograms_and_quantiles_are_numpys(ctx, x, bins):
    counts, edges = np.histogram(x.astype("f8"), bins)
    histogram = ctx.array(x).histogram(bins)
    assert_array_equal(histogram.edges, edges)
    assert_array_equal(histogram.counts, counts)
    assert treefold.histogram(x, edges) == histogram
    q = [0, 0.02, 0.5, 1]
    assert_array_equal(ctx.array(x).quantiles(q), np.quantile(x.astype("f8"), q))
    assert treefold.median(x) == np.median(x.astype("f8"))


@given(
    data=st.data(),
    op=st.sampled_from([operator.add, operator.mul, operator.lt, np.maximum]),
    dtype=st.sampled_from(["i2", "f4"]),
)
def test_operators_broadcast_and_promote_as_numpy(ctx, data, op, dtype):
    a, b = (data.draw(npst.arrays(dtype, shape, elements=SMALL)) for shape in [(3, 1, 4), (5, 1)])
    for got, want in [(op(2 - ctx.array(a), b), op(2 - a, b)), (op(b, ctx.array(a)[::-1]), op(b, a[::-1]))]:
        assert got.dtype == want.dtype
        assert_array_equal(got.numpy(), want)


@given(
    x=npst.arrays("f4", (5, 7), elements=SMALL),
    name=st.sampled_from(["sum", "max", "argmin", "mean", "std"]),
    axis=st.sampled_from([None, 0, -1]),
)
def test_reductions_are_numpys(ctx, x, name, axis):
    assert_allclose(getattr(ctx.array(x), name)(axis), getattr(x.astype("f8"), name)(axis), rtol=1e-5, atol=1e-5)


@given(
    data=st.data(), m=st.integers(1, 9), k=st.integers(1, 9), form=st.sampled_from(["csr", "csc", "coo", "bsr", "lil"])
)
def test_products_are_numpys_and_scipys(ctx, data, m, k, form):
    a, b = (data.draw(npst.arrays("f4", shape, elements=SMALL, fill=st.just(0))) for shape in [(m, k), (k, 3)])
    sparse = scipy.sparse.coo_array(a).asformat(form)
    assert_array_equal((ctx.array(a) @ b).numpy(), a @ b)
    assert_array_equal((ctx.sparse(sparse) @ b).numpy(), sparse @ b)
    assert_array_equal((b.T @ ctx.sparse(sparse).T).numpy(), b.T @ sparse.T)


def test_norms_and_vector_operations(ctx):
    a = np.array([[3, -4], [12, 0]], "f4")
    x = ctx.array(a)
    assert (x.nrm2(exact=True), x.asum(), np.vdot(x, a), x.iamax(), x.norm(math.inf), x.matrix_norm(1)) == (
        13,
        19,
        169,
        2,
        12,
        15,
    )
    assert_allclose(x.l2_normalize().numpy(), [[0.6, -0.8], [1, 0]], rtol=1e-6)
    y = x.copy()
    ctx.axpy(2, x, y)
    ctx.gemm(a, ctx.identity(2), y, alpha=-1, beta=1)
    y[0, ::-1] = [1, 2]
    assert_array_equal(y.numpy(), [[2, 1], [24, 0]])
    assert_array_equal(x.numpy(), a)


@pytest.mark.parametrize("length", [1, 2, 3, 6, 1001, 2**16])
def test_the_median_is_rounded_once(ctx, length):
    for x in np.random.default_rng(length).standard_normal((4 if length > 6 else 30, length)):
        assert ctx.array(x).median() == treefold.median(x) == np.median(x)
    assert treefold.median([1e308, 1.5e308]) == 1.25e308


def test_counting_calls_are_numpys(ctx):
    x = np.random.default_rng(1).integers(0, 9, 500, "u1")
    counts = ctx.array(x).bincount(nodata=3)
    assert_array_equal(counts.counts, np.bincount(x[x != 3]))
    assert (counts.count, counts.nodata_count) == ((x != 3).sum(), (x == 3).sum())
    assert ctx.array(x).mode() == (np.bincount(x).argmax(), np.bincount(x).max())


def test_segments_are_weighted_as_numpy_does(ctx):
    x = np.random.default_rng(2).integers(1, 99, 40).astype("f4")
    x[[3, 20]] = -1, np.nan
    first, empty, rest = ctx.array(x).segmented_stats(
        treefold.Segments.from_offsets(np.array([0, 9, 9, 40])), nodata=-1
    )
    assert (first.count, first.mean, empty.mean) == (8, x[:9][x[:9] > 0].mean(dtype="f8"), None)
    assert first.merge(rest).sum == x[x > 0].sum()
    runs = treefold.Segments.from_runs([[(4, 8, 0.25), (10, 14)]])
    (both,) = ctx.array(x).segmented_stats(runs, mask=np.arange(40) != 4)
    values, weights = x[[5, 6, 7, 10, 11, 12, 13]].astype("f8"), [0.25] * 3 + [1] * 4
    assert (both.weight, both.mean, both.max) == (4.75, np.average(values, weights=weights), values.max())
    assert_allclose(both.variance(), np.cov(values, aweights=weights, ddof=0), rtol=1e-14)
    with pytest.raises(ValueError, match="14 or more"):
        ctx.array(x[:9]).segmented_stats(runs)


def test_gemm_takes_blas_operands(ctx):
    rng = np.random.default_rng(3)
    a, b, c = (rng.integers(-9, 9, shape).astype("f4") for shape in [(2, 6, 5), (25,), (2, 4, 3)])
    out = ctx.array(c.ravel())
    ctx.gemm(
        treefold.MatMulOperand(a.ravel(), transposed=True, ld=5, stride=30),
        treefold.MatMulOperand(b, column_major=True, offset=1, ld=6, stride=0),
        treefold.MatMulOperand(out, ld=3, stride=12),
        shape=(3, 2, 4),
        batch=2,
        alpha=2,
        beta=-1,
    )
    c[:, :3, :2] = 2 * a[:, :4, :3].transpose(0, 2, 1) @ b[1:].reshape(4, 6)[:2, :4].T - c[:, :3, :2]
    assert_array_equal(out.numpy(), c.ravel())
    with pytest.raises(TypeError, match="writes to a treefold.Array"):
        ctx.gemm(a[0].T, a[0], np.zeros((5, 5), "f4"))


def test_sparse_products_take_modes_and_factors(ctx):
    rng = np.random.default_rng(4)
    dense, b = rng.integers(-1, 2, (4, 3)).astype("f4"), rng.integers(-9, 9, (2, 4)).astype("f4")
    a, out, y = ctx.sparse(dense), ctx.full((3, 2), 1), ctx.full(4, math.nan)
    ctx.spmm(a, b, out, alpha=2, beta=3, mode_a="transpose", mode_b="transpose", compute_type="float32")
    assert_array_equal(out.numpy(), 2 * dense.T @ b.T + 3)
    ctx.spmv(a, b[0, :3], y)
    assert_array_equal(y.numpy(), dense @ b[0, :3])
    offsets, columns, values = (part.numpy() for part in a.transpose().to_csr())
    assert_array_equal(scipy.sparse.csr_array((values, columns, offsets), (3, 4)).toarray(), dense.T)
    ctx.copy(b[1], y)
    assert_array_equal(y.numpy(), b[1])


def test_a_context_describes_its_device(ctx):
    assert ctx.device == ctx.device_info.kind
    assert (ctx.device_info in treefold.Context.adapters()) == (ctx.device == "gpu")
    ctx.zeros(1000).sum()
    ctx.flush()
    ctx.trim()
    assert ctx.counters()["bytes_pooled"] == 0


def test_the_self_test_and_the_tuner_report():
    report = treefold.Context("cpu").selftest()
    assert report.passed and len(report.digest) == 16 and "gemm" in {check.family for check in report.checks}
    tuned = treefold.Context("gpu").tune(0, save=False)
    assert tuned.path is None and ("gemm", 0) in {(kernel.kernel, kernel.rejected) for kernel in tuned.kernels}


def test_masks_follow_views_and_expressions(ctx):
    x = np.ma.array([[1, 200, 3], [4, 5, -600]], "f4", mask=[[0, 1, 0], [0, 0, 1]])
    y = (ctx.array(x) * 2).T
    assert (y.sum(), y.max(), y.mean(), y.median(), y.stats().nodata_count) == (26, 10, 6.5, 7, 2)
    assert y.numpy().tolist() == (x * 2).T.tolist()
    assert treefold.stats(x.T, nodata=1, mask=x.T < 5).sum == 7
    with pytest.raises(ValueError, match="filled"):
        y @ y.T


def test_errors_are_ordinary_exceptions(ctx):
    x = ctx.array([1.0, 2.0], "f4")
    cases = [
        (ValueError, lambda: x + np.zeros(3, "f4")),
        (ValueError, lambda: x[:0].max()),
        (ValueError, lambda: x.quantiles([2])),
        (IndexError, lambda: x[2]),
        (TypeError, lambda: ctx.array([1j])),
        (OverflowError, lambda: ctx.array(np.full(2, 2**63, "u8")).sum()),
        (MemoryError, lambda: ctx.zeros((2**30, 2**30), "u1")),
        (FileNotFoundError, lambda: ctx.read_matrix_market("missing.mtx")),
        (ValueError, lambda: treefold.Summary.from_json("{}")),
    ]
    for kind, call in cases:
        with pytest.raises(kind):
            call()
    with pytest.raises(ValueError, match="tpu") as caught:
        treefold.Context("tpu")
    assert caught.value.code == "argument"
