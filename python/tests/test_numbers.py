import json
import pickle
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr

import treefold

WHOLE = ["sum", "prod", "min", "max", "argmax", "any", "mean", "std"]


@pytest.fixture(scope="module")
def cpu():
    return treefold.Context("cpu")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("name", WHOLE)
def test_whole_results_promote_as_numpys(cpu, sample, same, name, dtype):
    a = sample(dtype, 3)
    got, want = getattr(cpu.array(a), name)(), getattr(a, name)()
    for other in (sample(each, 5, 1) for each in ("u1", "i2", "i8", "f2", "f4")):
        same(cpu.array(other) * got, other * want, 3e-3)
        same(got - cpu.array(other), want - other, 3e-3)
        same(np.where(other > 0, cpu.array(other), got), np.where(other > 0, other, want), 3e-3)
        assert (other * got).dtype == (got * other).dtype == (other * want).dtype


def test_a_sum_does_not_wrap_after_arithmetic(ctx, same):
    a = np.array([10, 20, 30], "u1")
    x = ctx.array(a)
    same(x * x.sum(), a * a.sum())
    same(x * (1 + x.sum() // 2), a * (1 + a.sum() // 2))
    same(x - (x.max() - x.min()), a - (a.max() - a.min()))
    a -= x.min()
    assert a.tolist() == [0, 10, 20]


def test_whole_results_are_pythons_numbers(cpu):
    total, mean = cpu.array([200, 100], "u1").sum(), cpu.array([2**24, 1], "f4").mean()
    assert isinstance(total, int) and isinstance(mean, float)
    assert (total - 301, total**9, -total, total / 8, pow(total, 2, 7)) == (-1, 300**9, -300, 37.5, 1)
    assert (json.dumps([total, mean]), repr(total), f"{mean:.1f}") == ("[300, 8388608.5]", "300", "8388608.5")
    assert [type(each) for each in pickle.loads(pickle.dumps((total, mean)))] == [int, float]
    assert ({300: 1}[total], len([0] * total), Fraction(1, 2) * total, np.sqrt(mean)) == (1, 300, 150, 8388608.5**0.5)
    ones = np.ones(2, "f4")
    for other in (ones, da.from_array(ones), pd.Series(ones), xr.DataArray(ones)):
        assert (other / mean).dtype == (mean - other).dtype == "f4" and (other < mean).all()
    assert (scipy.sparse.eye(2) * total).sum() == 600


def test_big_integers_stay_whole(ctx):
    big = [2**63 + 1, 1]
    x = ctx.zeros(2, "u8")
    x[:] = big
    for array in (x, ctx.array(big), ctx.array(big, "u8"), ctx.array([big])[0], x * 0 + big):
        assert (array.dtype, array.tolist()) == ("u8", big)
    assert ctx.array([2**53 + 1, 0.0], "i8").tolist() == [2**53 + 1, 0]
    assert ctx.array([np.uint64(2**53 + 1), -1]).tolist() == [2**53 + 1, -1]
    assert treefold.stats(big).sum == sum(big)
    assert (ctx.array([2**64 - 1]) == 2**64).tolist() == [False]
    assert ctx.array([2**70], "f4").tolist() == [2**70]
    for call in (lambda: ctx.array([2**63, -1]), lambda: ctx.array([2**64]), lambda: x + 2**64, lambda: x.fill(2**64)):
        with pytest.raises(OverflowError):
            call()
