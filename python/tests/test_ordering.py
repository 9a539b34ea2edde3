"""Scans, sorts, searches and order statistics, against NumPy."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_array_equal

import treefold

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SCANS = [
    "np.cumsum(x), np.cumsum(x, 0), np.cumprod(x, -1), np.nancumsum(x, 1), np.nancumprod(x, 0)",
    "np.cumsum(x > 0, 1), np.cumsum(w, 1, 'i1'), x.cumsum(dtype='f4'), np.cumsum(x[0, 0, ...]), np.cumsum(x[:0], 0)",
    "np.cumulative_sum(x, axis=1, include_initial=True), np.cumulative_prod(x[0], include_initial=True)",
    "tuple(f.accumulate(x) for f in (np.add, np.multiply, np.minimum, np.maximum, np.fmax))",
    "np.maximum.accumulate(x, 1), np.logical_or.accumulate(x > 5, axis=-1)",
]
SORTS = [
    "np.sort(x), np.sort(x, 0), np.sort(x, None, 'heapsort'), np.sort(x[:0])",
    "np.argsort(x, kind='stable'), np.argsort(x, 0, stable=True), np.argsort(x, None, 'stable')",
    "np.partition(x, 2)[:, 2], np.take_along_axis(x, np.argpartition(x, [1, -1], 0), 0)[1]",
    "np.unique(x), np.unique(x, True, True, True), np.unique(x[0], return_counts=True, axis=0), np.unique(x[:0], True)",
    "np.unique(x, True, True, True, equal_nan=False)",
    "np.unique_all(x), np.unique_counts(x).counts, np.take(*np.unique_inverse(x)), np.sort(np.unique_values(x))",
    "np.searchsorted(np.sort(x, None), x, 'right'), np.searchsorted([-1, 0.5, 3], x)",
    "np.searchsorted(np.sort(x[0]), 1), np.searchsorted(x[0], x, sorter=np.argsort(x[0]))",
    "np.digitize(x, [-3, 0, 0, 4]), np.digitize(x, [4, 1, -3], True), np.digitize([1, 2], np.sort(w[0]))",
]
RANKS = [
    "np.median(x, 0), np.median(x, (1, 0), keepdims=True), np.median(x), np.median(x[None], (0, 2))",
    "np.nanmedian(x, 0), np.nanmedian(x, keepdims=True), np.nanmedian(x), np.nanmedian(x[None], (0, 2))",
    "np.quantile(x, 0.3, 1), np.quantile(x, [[0.1], [1]], 0, keepdims=True), np.quantile(x, [0.2], keepdims=True)",
    "np.nanquantile(x, [0.1, 0.6], 1), np.nanpercentile(x, 40, 0, method='hazen'), np.percentile(x, [5, 95], -1)",
    "np.nanquantile(x, [0.3, 0.9], 1, method='nearest'), np.quantile(x, 0.5, method='lower'), np.quantile(x, 1, 0)",
    "np.quantile(x, [0.2, 0.7], 1, method='inverted_cdf', weights=w)",
    "np.nanpercentile(x, 60, 0, method='inverted_cdf', weights=w)",
    "np.quantile(x, 0.4, 0, method='inverted_cdf', weights=[1, 0, 2.5, 1])",
]
COUNTS = [
    "np.histogram(w), np.histogram(x, 5, (-4, 6)), np.histogram(x, [-9, 0, 0, 1, 4]), np.histogram(x[:0], 2)",
    "np.histogram(x, 3, (-9, 9), weights=w - 3), np.histogram(w, 4, density=True, weights=w / 2)",
    "np.histogram(w.astype('f4') / 7, 7), np.histogram(w, 'sturges'), np.histogram_bin_edges(w, 3)",
    "np.bincount(w[0]), np.bincount(w[1], minlength=20), np.bincount(w.ravel(), w.ravel() - 2.5)",
    "np.bincount(w[0] * 20000), np.bincount(w[0] > 3), np.bincount(w[0, :0], minlength=2)",
    "np.cov(x), np.corrcoef(x)",
]


def evaluate(case, x, w):
    return eval(case, {"np": np, "x": x, "w": w})


@pytest.fixture
def weights(sample):
    return abs(sample("i4", seed=1)) + 1


@pytest.mark.parametrize("case", SCANS + SORTS + RANKS + COUNTS)
def test_functions_give_numpys_results_as_arrays(ctx, sample, same, weights, case):
    holed = sample("f4").round()
    holed[1, 2] = holed[1, 4] = holed[3, 0] = np.nan
    others = [sample(dtype) for dtype in ("f8", "f4", "u1", "i4", "i8")] if ctx.device == "cpu" else []
    for x in [holed, *others]:
        same(evaluate(case, ctx.array(x), ctx.array(weights)), evaluate(case, x, weights))


def test_covariances_take_numpys_arguments(sample, same, weights):
    cpu, x = treefold.Context("cpu"), sample("f4")
    case = """np.cov(x, w, False), np.cov(x[0]), np.cov(x[0], w[0], ddof=0), np.cov(x, bias=True, dtype='f4'), \
        np.cov(x.T, w[:1], False), np.corrcoef(w, rowvar=False), np.corrcoef(w[0])"""
    same(evaluate(case, cpu.array(x), cpu.array(weights)), evaluate(case, x, weights))


def test_wide_integers_keep_every_digit(ctx, sample, same):
    x = sample("i8") + 2**62
    for case in ("np.quantile(x, [0.3, 1], 1, method='higher')", "np.histogram(x, 2**62 + np.arange(-9, 9, 4))"):
        same(evaluate(case, ctx.array(x), None), evaluate(case, x, None))


def test_masked_values_never_count(ctx, sample, same):
    for dtype in ("f4", "i8"):
        a = sample(dtype, hidden=-99)
        a[2] = np.ma.masked
        x, kept, holed = ctx.array(a), a.compressed(), a.astype("f8").filled(np.nan)
        same((np.cumsum(x, 1), np.sort(x), np.unique(x)), (a.cumsum(1), np.sort(a), np.unique(kept)))
        same((np.histogram(x, 4), np.nonzero(x)), (np.histogram(kept, 4), a.nonzero()))
        same(np.histogram(x, 4, weights=x), np.histogram(kept, 4, weights=kept))
        for call in (lambda x: np.nanmedian(x, 1), lambda x: np.nanquantile(x, [0.3], 1, method="lower")):
            same(call(x).astype("f8"), np.ma.masked_invalid(call(holed)))
        values, inverse = np.unique(x, return_inverse=True)
        same(values.take(inverse), a)


def test_the_methods_that_numpy_lacks(ctx, sample, same):
    a = sample("f4", (3, 50)).round()
    a[0, 7] = np.nan
    x, down, up = ctx.array(a), np.argsort(-a, stable=True), np.argsort(a, 0, stable=True)
    descending, ascending = np.take_along_axis(a, down, 1), np.sort(a, 0)
    same((x.sort(descending=True), x.argsort(descending=True)), (descending, down))
    same((x.top_k(4), x.bottom_k(2, axis=0)), ((descending[:, :4], down[:, :4]), (ascending[:2], up[:2])))
    same((x.sort_pairs(np.indices(a.shape)[0], 0), x), ((ascending, up), a))
    same((x.unique(), x.filter(x > 0)), (np.unique(a, return_counts=True), a[a > 0]))
    same((x.cummax(1), x.cummin(0, skip_nan=True)), (np.maximum.accumulate(a, 1), np.fmin.accumulate(a)))


def test_scans_take_any_operator_and_start_anew(ctx):
    x = ctx.array([1, 3, 0, 8, 4], "f4")
    assert x.cumsum(exclusive=True).tolist() == [0, 1, 4, 4, 12]
    assert x.cumsum(restarts=x == 0).tolist() == [1, 4, 0, 8, 12]
    assert x.cumprod(nodata=0).tolist() == [1, 3, None, 24, 96]
    assert x.scan("mean", segments=treefold.Segments.from_offsets([0, 2, 4])).tolist() == [1, 2, 0, 4, None]
    assert x.scan("argmax").tolist() == [0, 1, 1, 3, 3]
    assert x.scan("var", ddof=1)[1].item() == 2 and x.scan("norm", p=1).tolist() == x.cumsum().tolist()


def test_a_scan_takes_a_reduction_in_wgsl():
    last_positive = treefold.WgslReduction(
        """
        fn identity() -> f32 { return 0.0; }
        fn lift(x: f32) -> f32 { return x; }
        fn merge(a: f32, b: f32) -> f32 { return select(a, b, b > 0.0); }
        fn finish(a: f32) -> f32 { return a; }
        """
    )
    assert treefold.Context("gpu").array([2, 0, 5, 0, 0], "f4").scan(last_positive).tolist() == [2, 2, 5, 5, 5]


def test_order_statistics_along_axes_by_segments_and_with_weights(ctx, sample, same, weights):
    a = sample("f4").round()
    x, rows = ctx.array(a), treefold.Segments.from_offsets(range(0, 25, 6))
    modes, edges = scipy.stats.mode(a, 1), np.linspace(-9, 9, 4)
    for of, domain in ((x, {"axis": 1}), (x.ravel(), {"segments": rows})):
        same(of.median(**domain), np.median(a, 1))
        same(of.quantiles([0.1, 0.8], **domain), np.quantile(a, [0.1, 0.8], 1).astype("f4"))
        same(of.mode(**domain), (modes.mode, modes.count.astype("i8")))
        same(of.histogram(edges, **domain), (np.array([np.histogram(row, edges)[0] for row in a]), edges))
    repeated = np.repeat(a, weights.ravel())
    assert x.median(weights=weights) == np.median(repeated)
    assert_array_equal(x.quantiles([0.2], weights=weights), np.quantile(repeated, [0.2], method="inverted_cdf"))
    assert x.mode(weights=weights) == tuple(scipy.stats.mode(repeated))
    same(x.histogram(edges, weights=weights)[0], np.histogram(repeated, edges)[0].astype("f8"))
    same(x.median(0, keepdims=True, mask=a > -9), np.ma.median(np.ma.masked_less_equal(a, -9), 0, keepdims=True))


WRONG = [
    "np.cumsum(x, 2)",
    "np.cumulative_sum(x)",
    "np.add.accumulate(x, (0, 1))",
    "np.sort(x, -3)",
    "np.sort(x, kind='bogo')",
    "np.argsort(x, order='name')",
    "np.partition(x, 6)",
    "np.searchsorted(x, 1)",
    "np.searchsorted(x[0], 1, 'middle')",
    "np.searchsorted(x[0], 1, sorter=w[0] + 9)",
    "np.digitize(x, [1, 3, 2])",
    "np.median(x, 2)",
    "np.median(x, (0, 0))",
    "np.quantile(x, 1.5, 0)",
    "np.percentile(x, 50, 0, method='best')",
    "np.quantile(x, 0.5, weights=w)",
    *(f"np.quantile(x, 0.5, 1, method='inverted_cdf', weights={each})" for each in ("w - 3", "w * 0", "w[:, 0]")),
    "np.histogram(x, 0)",
    "np.histogram(x, [2, 1])",
    "np.histogram(x / 0)",
    "np.histogram(x, weights=w[0])",
    "np.bincount(w)",
    "np.bincount(x[0])",
    "np.bincount(-w[0])",
    "np.bincount(w[0], x[:, 0])",
    "np.cov(x[None])",
]


@pytest.mark.parametrize("case", WRONG)
def test_mistakes_raise_what_numpy_does(ctx, sample, weights, case):
    with pytest.raises((TypeError, ValueError)) as numpys:
        evaluate(case, sample("f4"), weights)
    with pytest.raises(numpys.type):
        evaluate(case, ctx.array(sample("f4")), ctx.array(weights))


def test_mistakes_in_methods_name_their_cause(ctx):
    x = ctx.array([3, 1, 2], "f4")
    for call, cause in [
        (lambda: x.top_k(4), "only 3"),
        (lambda: x.top_k(-1), "k is 0 or more"),
        (lambda: x.unique(at_most=-1), "at_most"),
        (lambda: x.scan("median"), "no reduction"),
        (lambda: x.scan("sum", ddof=1), "ddof"),
        (lambda: x.scan(sum), "WgslReduction"),
        (lambda: x.median(0, weights=[1, -1, 1]), "negative"),
        (lambda: x.quantiles(0.5, weights=x, method="linear"), "inverted_cdf"),
        (lambda: x.with_nodata(1).searchsorted(2), "filled"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            call()


def test_a_recording_follows_each_frame(sample, same, weights):
    gpu = treefold.Context("gpu")
    x, w = gpu.zeros((4, 6)), gpu.array(weights)
    case = """np.cumsum(x, 1), np.sort(x), np.median(x, 0), np.nanquantile(x, [0.2]), np.digitize(x, [0, 3]), \
        np.histogram(x, 3, (-9, 9), weights=w), np.quantile(x, 0.4, 1, method='inverted_cdf', weights=w), np.cov(x)"""
    recording = gpu.record(lambda: evaluate(case, x, w))
    for seed in range(2):
        x[...] = a = sample("f4", seed=seed)
        same(recording.run(), evaluate(case, a, weights))


def test_a_wider_out_is_also_the_type_computed_in():
    cpu = treefold.Context("cpu")
    for values in (np.array([1e8, 1, 1, 1], "f4"), np.array([60000, 60000, 2, 2], "f2"), np.array([2**40] * 4)):
        for call in (np.cumsum, np.cumprod, np.cumulative_sum):
            assert_array_equal(call(cpu.array(values), out=np.zeros(4)), call(values, out=np.zeros(4)))
        columns = values.reshape(2, 2).T
        assert_array_equal(np.sum(cpu.array(columns), 0, out=np.zeros(2)), columns.astype("f8").sum(0))
        np.sum(cpu.array(values), out=(total := np.zeros(())))
        assert total == values.astype("f8").sum()
    halves = cpu.array([256.0, 1.0], "bfloat16")
    assert halves.cumsum(out=cpu.zeros(2, "float32")).tolist() == [256, 257]
    assert halves.cumsum(out=cpu.zeros(2, "bfloat16")).astype("float32").tolist() == [256, 256]


def test_an_unusual_out_loses_no_digits(ctx):
    values = np.array([1e8, 1, 1, 1], "f4")
    for dtype in (">f8", np.longdouble):
        assert_array_equal(np.cumsum(ctx.array(values), out=np.zeros(4, dtype)), np.cumsum(values, dtype="f8"))
        assert ctx.array(values).sum(out=np.zeros((), dtype)) == 1e8 + 3
    large = ctx.array([2**53 + 1, -(2**53)])
    assert large.sum(exact=True, out=np.zeros(())) == 1
    assert large.mean(exact=True, out=np.zeros(())) == 0.5


def test_add_at_wraps_integers_takes_bfloat16_and_skips_masked_values(ctx):
    x = ctx.array(np.array([1, 2], "u4"))
    np.add.at(x, [0], -1)
    np.add.at(x, slice(1, 2), -1)
    assert x.tolist() == [0, 1]
    for dtype in ("bfloat16", "float32"):
        x = ctx.array([1.0, 2.0], dtype)
        np.add.at(x, [0], ctx.array([1.0], "bfloat16"))
        assert x.astype("float32").tolist() == [2, 2]
    for key in ([0, 1], slice(None)):
        x = ctx.array([1.0, 2.0])
        np.add.at(x, key, np.ma.array([5.0, 7.0], mask=[True, False]))
        assert x.tolist() == [1, 9]


def test_numpys_habits_work_on_the_results(ctx):
    x = ctx.array(np.array([3, 1, 3], "u4"))
    low, _ = np.percentile(x, [0, 100])
    assert f"{low:.2f} {low}" == "1.00 1.0"
    assert_array_equal(np.ma.unique(x), [1, 3])
    np.add.at(x, [0, 0], [1, -2])
    np.put(a=x, ind=[1], v=[5])
    np.put_along_axis(x, np.array([2]), [[9]], 0)
    assert x.tolist() == [2, 5, 9]
    assert_array_equal(np.cov(ctx.array([1.0, 2.0]), ddof=2), np.cov([1.0, 2.0], ddof=2))
