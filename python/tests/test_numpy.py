"""NumPy's functions on Arrays. Each case is an expression of `x` and `y`, and runs in NumPy for its reference."""

import numpy as np
import pytest
import scipy.special
import xarray as xr
from numpy.testing import assert_array_equal

import treefold

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = "square positive conjugate fabs rint degrees radians rad2deg deg2rad signbit"
BINARY = "fmax fmin fmod copysign logaddexp divmod"
ELEMENTWISE = [
    *(f"np.{name}(x)" for name in UNARY.split()),
    *(f"np.{name}({operands})" for name in BINARY.split() for operands in ("x, y", "x, 3", "-2, y")),
    "+x",
    "divmod(x, 4)",
    "x.round()",
    "np.round(x * 7, -1)",
    "np.around(x, 1)",
    "x.clip(0)",
    "x.clip(max=3)",
    "x.clip(-2**40, y)",
    "np.clip(x, None, 2)",
    "np.clip(3, x, 5)",
    "np.add.outer(x[0], y)",
    "np.add(x, y, dtype='f4')",
    "np.diff(x, 2, axis=0)",
]
SHAPES = [
    "x.ravel()",
    "x.T.flatten()",
    "x.reshape(-1, 3)",
    "x.reshape(2, 3, 4).diagonal(1)",
    "x.reshape(2, 3, 4).diagonal(0, -1, 1)",
    "x[:1, None].squeeze()",
    "x.swapaxes(0, -1)",
    "x.copy()",
    "x.view('u4')",
    "np.reshape(x, (3, 8), order='F')",
    "np.ravel(x, 'F')",
    "np.transpose(x.reshape(2, 3, 4), (1, 2, 0))",
    "np.moveaxis(x.reshape(2, 3, 4), 0, -1)",
    "np.expand_dims(x, (0, 2))",
    "np.squeeze(x[:1], 0)",
    "np.flip(x)",
    "np.flip(x, -1)",
    "np.flipud(x)",
    "np.shape(x), np.ndim(x), np.size(x, 1)",
]
JOINS = [
    "np.concatenate([x, y], 1)",
    "np.concatenate((x[0], y), None)",
    "np.stack([x, y], -1)",
    "np.vstack([x[0], y])",
    "np.hstack([x[0], y[1]])",
    "np.dstack([x, y])",
    "np.column_stack([x[:, 0], y])",
    "np.where(x > 0, x, y)",
    "np.where(y > 0, 1, x)",
    "np.dot(x, y.T)",
    "np.dot(x, y[0])",
]
REDUCED = "sum prod min max amin amax argmin argmax all any mean var std ptp median"
REDUCTIONS = [f"np.{name}(x{axis})" for name in REDUCED.split() for axis in ("", ", 0", ", axis=-1, keepdims=True")]
WITHOUT_MASKS = [
    "np.count_nonzero(x > 0, axis=1)",
    "np.sum(x, (0, 1), 'f4')",
    "np.mean(x, 1, where=y > -8)",
    "np.std(x, 0, None, None, 1)",
    "np.average(x, 1, np.arange(6, dtype='u1'))",
    "np.average(x, weights=abs(y))",
    "np.quantile(x, [[0.1], [0.75]])",
    "np.percentile(x, 30, method='lower')",
    "np.percentile(x, [30, 60], axis=1)",
    "np.add.reduce(x)",
    "np.maximum.reduce(x, axis=None)",
    "np.logical_or.reduce(x > 5, 1, keepdims=True)",
    "np.trace(x, 1)",
    *(f"np.linalg.norm(x{rest})" for rest in ("", ", 'fro'", ", 1", ", np.inf", ", 1, (1, 0), True", ", axis=0")),
    "np.linalg.norm(x[0], np.inf)",
    "x.dot(y.T), x[0].dot(y[0]), x[0].dot(y.T), x.dot(y[0, 0])",
    "x.reshape(2, 3, 4).dot(y.reshape(3, 4, 2))",
    "x.astype('i1').dot(y.T.astype('i1')), (x > 0) @ (y.T > 5)",
    "np.vdot(x, y), np.inner(x, y), np.outer(x[0], y)",
    "np.broadcast_to(x, (2, 4, 6))",
    "np.zeros_like(x), np.ones_like(x, 'u1'), np.full_like(x, 2.5)",
    "np.nan_to_num(x / (y > 0))",
]


def evaluate(case, x, y):
    return eval(case, {"np": np, "x": x, "y": y})


def numpys(result):
    return tuple(map(numpys, result)) if isinstance(result, tuple) else np.asanyarray(result)


@pytest.mark.parametrize("case", ELEMENTWISE + SHAPES + JOINS + REDUCTIONS + WITHOUT_MASKS)
def test_functions_give_numpys_results_as_arrays(ctx, sample, same, case):
    for dtype in ["f4"] if ctx.device == "gpu" else ["f4", "i4"]:
        x, y = sample(dtype), sample(dtype, seed=1)
        same(evaluate(case, ctx.array(x), ctx.array(y)), numpys(evaluate(case, x, y)))


@pytest.mark.parametrize("case", ELEMENTWISE + SHAPES + JOINS + REDUCTIONS)
def test_functions_honour_masks_as_numpy_ma_does(ctx, sample, same, case):
    x, y = sample("f4", hidden=99), sample("f4", seed=1, hidden=-99)
    got = evaluate(case, ctx.array(x), ctx.array(y))
    # NumPy's own functions of these names ignore masks, and numpy.ma makes floats wider than NumPy does.
    is_ma = case in JOINS or case.startswith(("np.median", "np.ptp"))
    want = numpys(evaluate(case.replace("np.", "np.ma.") if is_ma else case, x, y))
    is_wider = isinstance(got, treefold.Array) and (got.dtype, want.dtype) == ("f4", "f8")
    same(got, want.astype("f4") if is_wider else want)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std", "median"])
@pytest.mark.parametrize("axis", [None, 1])
def test_nans_spread_unless_they_are_skipped(ctx, sample, same, name, axis):
    masked = sample("f4", hidden=99)
    masked[1, 2] = np.nan
    holed, skipping = masked.filled(np.nan), getattr(np, f"nan{name}")
    same(getattr(np, name)(ctx.array(holed), axis), numpys(getattr(np, name)(holed, axis)))
    for x in (holed, masked):
        same(skipping(ctx.array(x), axis), numpys(skipping(holed, axis)))


def test_nothing_but_nans_or_masked_values(ctx):
    nans, hidden = ctx.full((2, 3), np.nan), ctx.array(np.ma.array([1, 2], "f4", mask=True))
    assert np.isnan([np.nanmax(nans), np.nanmean(nans), np.nanmedian(nans), *np.nanmin(nans, 1).tolist()]).all()
    for function in (np.max, np.nanmin, np.ptp, np.mean, np.std, np.average, np.median, lambda x: np.quantile(x, 0.5)):
        assert function(hidden) is np.ma.masked
    assert np.isnan(np.max(nans.with_mask([True, False, True])))
    for axis in (None, 1):
        with pytest.raises(ValueError):
            np.nanargmax(nans, axis)


def test_special_values_in_composed_ufuncs(ctx, same):
    values = np.array([np.nan, -np.inf, -2.5, -0.0, 0, 1, np.inf], "f4")
    x, y = np.meshgrid(values, values)
    for name in BINARY.split()[:-1]:
        same(getattr(np, name)(ctx.array(x), y), getattr(np, name)(x, y))
    same(np.signbit(ctx.array(values)), np.signbit(values))


ON_HOST = [
    *(f"np.{name}(x)" for name in "gradient rot90 cbrt".split()),  # noqa: SIM905
    *(f"np.{name}(x)" for name in "triu fft.rfft linalg.pinv trapezoid sinc ediff1d".split()),  # noqa: SIM905
    "np.tile(x, 2), np.repeat(x, 2), np.split(x, 2)[1]",
    "np.unique(x, axis=0)",
    "np.cov(x, aweights=np.arange(6))",
    "np.append(x, y)",
    "np.repeat(x[0], abs(y[0]).astype('i4'))",
    "np.result_type(x, 'i4').name",
    "np.delete(x, 1, 0)",
    "np.allclose(x, y), np.isclose(x, y)",
    "np.array_equal(x, y)",
    "np.einsum('ij,kj', x, y)",
    "np.pad(x, 1, 'mean')",
    "np.interp([0.5], y[0], x[0])",
    "np.linalg.norm(x, 2)",
    "np.max(x, initial=1)",
    "np.where(x > 0, x, 1j)",
    "np.subtract.accumulate(x)",
    "np.subtract.reduce(x)",
    "np.nextafter(x, y)",
    "np.asarray(x)",
    "np.array([x, y])",
]


@pytest.mark.parametrize("case", ON_HOST)
def test_what_has_no_kernel_runs_in_numpy_and_counts_no_masked_value(ctx, sample, case):
    x, y = sample("f4"), sample("f4", seed=1)
    np.testing.assert_equal(evaluate(case, ctx.array(x), ctx.array(y)), evaluate(case, x, y))

    def visible(hidden):
        result = evaluate(case, *(ctx.array(sample("f4", seed=seed, hidden=hidden)) for seed in (0, 1)))
        return [np.ma.asanyarray(part).tolist() for part in (result if isinstance(result, tuple) else [result])]

    try:
        first = visible(0)
    except (ValueError, TypeError) as error:
        assert "filled" in str(error) or "initial" in str(error)
    else:
        np.testing.assert_equal(first, visible(-99))


def test_masked_values_do_not_leave_by_other_doors(ctx):
    host = np.ma.masked_equal(np.array([[1, 9999, 3]], "f4"), 9999)
    x = ctx.array(host)
    assert (x.tolist(), x[0, 1].item() is np.ma.masked, bool(x[0, 1]), 9999 in x) == (
        [[1, None, 3]],
        True,
        False,
        False,
    )
    with pytest.warns(UserWarning, match="masked"):
        assert np.isnan(float(x[0, 1]))
    with pytest.raises(np.ma.MaskError):
        int(x[0, 1])
    for rows in ([host[0], host[0]], [x[0], x[0]], [list(host[0])] * 2):
        assert ctx.array(rows).sum() == treefold.stats(rows).sum == 8
    assert treefold.raster.stats(x)[0]["sum"] == treefold.sum(x) == (x + host).sum() / 2 == 4
    assert treefold.stats(host.data, mask=host > 0).sum == x.unmasked().sum(mask=host > 0) == 4
    assert x[x > 0].tolist() == [1, 3] and np.ma.getmaskarray(x).tolist() == host.mask.tolist()
    assert np.bincount(x[0].astype("i4")).tolist() == [0, 1, 0, 1]
    assert np.average(x, weights=[[1, 5, 3]]) == 2.5
    assert (x.has_value().tolist(), x.with_nodata(3).filled(0).tolist()) == ([[True, False, True]], [[1, 0, 0]])
    assert x.with_nodata(3).stats(nodata=7).sum == x.stats(nodata=3).sum == 1
    assert np.asarray(x[0, ::2]).tolist() == [1, 3]
    for call in (
        lambda: np.add(x, 1, out=np.zeros((1, 3))),
        lambda: ctx.sparse(x),
        lambda: x[0, x[0].astype("i4") // 9999],
        lambda: np.ma.mean([x]),
    ):
        with pytest.raises(ValueError, match="filled"):
            call()


@pytest.mark.parametrize("case", ["np.argsort(x)", "np.ones_like(x)", "np.full_like(x, 2, 'i4')"])
def test_numpy_gives_of_a_masked_array_what_it_gives_of_its_own(ctx, sample, case):
    x = sample("f4", hidden=99)
    assert evaluate(case, ctx.array(x), None).tolist() == evaluate(case, x, None).tolist()


@pytest.mark.parametrize("case", ["y + x", "y > x", "y.__imul__(x)", "np.ma.concatenate([x, y])", "np.ma.sqrt(x)"])
def test_numpys_masked_arrays_take_ours(ctx, sample, case):
    x, y = sample("f4", hidden=99), sample("f4", seed=1, hidden=99)
    assert evaluate(case, ctx.array(x), y.copy()).tolist() == evaluate(case, x, y.copy()).tolist()


def test_results_go_to_out_and_no_write_is_lost(ctx, sample, same):
    a = sample("f4")
    x, out, host = ctx.array(a), ctx.full(a.shape, np.nan), np.ones_like(a)
    assert np.cumsum(x, 1, out=out) is out
    same(out, a.cumsum(1))
    assert np.sqrt(abs(x[0]), out) is out
    same(out, np.sqrt(abs(a[[0] * 4])))
    host += x
    assert_array_equal(host, a + 1)
    for call in (lambda: np.putmask(x, a > 0, 1), lambda: np.fill_diagonal(x, 0), lambda: np.multiply.at(x, 0, 2)):
        with pytest.raises((TypeError, ValueError)):
            call()
    assert np.atleast_3d(x).flags.writeable


def test_other_libraries_and_contexts_meet_in_numpy(ctx, sample):
    a = sample("f4")
    x = ctx.array(a)
    assert_array_equal(np.concatenate([x, treefold.Context("cpu").array(a)]), np.concatenate([a, a]))
    assert_array_equal(scipy.special.erf(x), scipy.special.erf(a))
    assert treefold.stats(xr.DataArray(x, dims=("y", "x"))) == x.stats()
    assert_array_equal(xr.DataArray(x).isel(dim_0=[0, 2]).mean("dim_1"), x[::2].mean(1))
