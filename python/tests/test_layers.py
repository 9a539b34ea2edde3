"""Softmax, activations, the steps of a product, and the covariance."""

import numpy as np
import pandas as pd
import pytest
import scipy.special


def gelu(x):
    return x * scipy.special.erfc(-x / 2**0.5) / 2


def test_softmax_and_activations_are_scipys(ctx, sample, same):
    a = sample("f4")
    x = ctx.array(a)
    same(((x + 1000).softmax(), x.softmax(axis=0)), (scipy.special.softmax(a + 1000, -1), scipy.special.softmax(a, 0)))
    same((x.erf(), x.gelu(), x.sigmoid()), (scipy.special.erf(a), gelu(a), scipy.special.expit(a)))
    holed = sample("f4", hidden=99)
    same(ctx.array(holed).softmax(), np.ma.array(scipy.special.softmax(holed.filled(-np.inf), -1), mask=holed.mask))
    with pytest.raises(np.exceptions.AxisError):
        x.softmax(2)


def test_a_product_takes_steps_and_mixed_factors(ctx, sample, same):
    a, w, bias = sample("f4") / 9, sample("f2", (6, 3)) / 9, sample("f4", 3)
    x, out = ctx.array(a), ctx.full((4, 3), 1)
    same((x @ w, x.matmul(w, bias=bias, activation="gelu")), (a @ w, gelu(a @ w + bias)))
    ctx.gemm(x, w, out, alpha=2, beta=1, bias=0.5, activation="relu")
    same(out, np.maximum(2 * a @ w + 1.5, 0))
    for wrong, cause in (({"activation": "swish"}, "swish"), ({"bias": [1.0, 2.0]}, "broadcast")):
        with pytest.raises(ValueError, match=cause):
            x.matmul(w, **wrong)


def test_bytes_are_summed_in_32_bits_and_the_operator_keeps_numpys_types(ctx, sample, same):
    a, w, scale = sample("u1") * 25, sample("i1", (6, 3)) * 14, sample("f4", 3)
    x, sums = ctx.array(a), a.astype("i4") @ w
    same((x.matmul(w), x.matmul(w, scale=scale, dtype="f4")), (sums, sums.astype("f4") * scale))
    same((x @ w, x @ x.T, x.astype("i2").matmul(w)), (a @ w, a @ a.T, sums))


def test_a_covariance_skips_what_is_missing_pair_by_pair(ctx, sample, same):
    a = sample("f4", (30, 3), hidden=99) + np.float32(1e5)
    a[4, 1] = np.nan
    want = pd.DataFrame(a.astype("f8").filled(np.nan)).cov().to_numpy().astype("f4")
    same((ctx.array(a).covariance(), ctx.array(a.T).covariance(1, ddof=1)), (want, want), rtol=1e-4)
    with pytest.raises(ValueError, match="ddof"):
        ctx.array(a).covariance(ddof=-1)
