"""Indexing by arrays, gathers and scatters, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treefold

SHAPE = (3, 4, 2, 5)


def random_key(rng):
    """Any mix of NumPy's indices, of which a few are wrong."""
    parts, axis, common = [], 0, [(), (2,), (3, 1), (2, 2), (0,)][rng.choice(5, p=[0.1, 0.4, 0.2, 0.25, 0.05])]
    while axis < len(SHAPE) and rng.random() < 0.9:
        length, kind = SHAPE[axis], rng.choice(8, p=[0.3, 0.1, 0.14, 0.2, 0.08, 0.08, 0.06, 0.04])
        width = 1
        if kind == 0:
            part = rng.integers(-length, length + (rng.random() < 0.1), common[rng.integers(len(common) + 1) :])
            part = part.tolist() if part.ndim and rng.random() < 0.3 else part.astype(rng.choice(["i1", "i4", "i8"]))
        elif kind == 1:
            width = int(rng.integers(1, 3))
            part = rng.random(SHAPE[axis : axis + width]) < 0.5
        elif kind == 2:
            part = int(rng.integers(-length, length))
        elif kind == 3:
            part = [slice(None), slice(1, None), slice(None, None, -2), slice(0, 0)][
                rng.choice(4, p=[0.4, 0.3, 0.25, 0.05])
            ]
        elif kind == 4:
            part, width = None, 0
        elif kind == 5:
            part, width = ..., int(rng.integers(0, 3))
        elif kind == 6:
            part = rng.integers(0, length, 2).astype("u8")
        else:
            part, width = bool(rng.random() < 0.8), 0
        parts.append(part)
        axis += width
    return tuple(parts)


def test_any_key_reads_writes_and_adds_as_in_numpy(ctx, sample, same):
    rng, a, refused = np.random.default_rng(0), sample("i4", SHAPE), 0
    for _ in range(40 if ctx.device == "gpu" else 3000):
        key, x = random_key(rng), ctx.array(a)
        ours = tuple(ctx.array(part) if isinstance(part, np.ndarray) and rng.random() < 0.5 else part for part in key)
        try:
            want = np.asarray(a[key])
        except IndexError:
            refused += 1
            for call in (x.__getitem__, lambda key, x=x: x.__setitem__(key, 1), lambda key, x=x: np.add.at(x, key, 1)):
                with pytest.raises(IndexError):
                    call(ours)
            same(x, a)
            continue
        same(x[ours], want)
        values, b = rng.integers(99, size=want.shape[rng.integers(want.ndim + 1) :]).astype("i4"), a.copy()
        np.add.at(x, ours, values)
        # NumPy's own broadcasting of these values reads beyond them.
        np.add.at(b, key, np.broadcast_to(values, want.shape).copy())
        same(x, b)
        x[ours], b[key] = values, values
        same(x, b)
    assert refused


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f4", "i8"])
def test_every_type_and_mask_is_moved(ctx, sample, same, dtype):
    def program(x, y):
        rows = y.astype("i4").filled(0)[:, 0] % 2 == 0
        x[[3, 0, 3], 1:3] = y[[1, 2, 0], :2]
        x[rows] = y[1]
        x[[0, 1], [5, 4]] = np.ma.masked
        return x[:, [5, 0, -1]], x[rows], x.T[[1, 2], [0, 3]]

    a, b = sample(dtype, hidden=1), sample(dtype, seed=1, hidden=1)
    same(program(ctx.array(a), ctx.array(b)), program(a.copy(), b))


READS = [
    "np.take(x, [[1, -1], [23, 0]])",
    "np.take(x, i, 1), np.take(x, i[0], axis=-2), np.take(x, 7), np.take(x, 2, 0), np.take(x, [])",
    "np.take(x, i * 9 - 8, 1, mode='wrap'), np.take(x, i * 9 - 8, 1, mode='clip'), np.take(x, [True, False])",
    "np.take(np.broadcast_to(x, (20, 4, 6)), (i - 2).astype('i1'), mode='wrap')",
    "np.take_along_axis(x, i, 1), np.take_along_axis(x, i[:1], 1), np.take_along_axis(x, i[0], None)",
    "np.take_along_axis(np.arange(8).reshape(4, 2), i % 2, 1)",
    "np.compress(x[0] > 0, x, 1), np.compress([0, 1, 1], x, 0), np.compress([1, 0, 1, 0, 0, 0], x, 0)",
    "np.compress(x[0] > 0, x), np.extract(x > 0, x), np.extract(i, np.arange(12))",
    "np.nonzero(x > 0), np.where(i), np.flatnonzero(x > 3), np.argwhere(x > 0), np.argwhere(x > 99)",
    "np.argwhere(x[0, 0, ...])",
    "x[x > 0], x[x[:, 0] > 0], x[x > 99], x[i, i[:, :1]], x[:, i], x[[]], x[range(3)], x[(0, 1), (2, 3)]",
]


@pytest.mark.parametrize("case", READS)
def test_gathers_and_compaction_are_numpys(ctx, sample, same, case):
    x, i = sample("f4"), abs(sample("i8", (4, 3))) % 4
    same(eval(case, {"np": np, "x": ctx.array(x), "i": ctx.array(i)}), eval(case, {"np": np, "x": x, "i": i}))


WRITES = [
    "np.put(x, i, [1.5, 2, 3, 4, 5])",
    "np.put(x, [-1, 3], x[0]); np.put(x, 2, 7); np.put(x, [1], [])",
    "np.put(x, i * 20 - 30, 9, 'wrap'); x.put(i * 20 - 30, 8, mode='clip')",
    "np.put_along_axis(x, i, x[:, :3] * 2, 1); np.put_along_axis(x, i[:1], 7, -1)",
    "np.add.at(x, i[:, 0], x[0]); np.add.at(x, (i, i), 1); np.add.at(x, 1, 2); np.add.at(x, x > 0, 1)",
    "x[i[:, 0]] += 1; x[x > 0] = -x[x > 0]; x[x < -5] = [3]; x[x[:, 0] < 0] = x[:1]",
]


@pytest.mark.parametrize("case", WRITES)
def test_scatters_are_numpys_and_spare_earlier_views(ctx, sample, same, case):
    a, i = sample("f4"), abs(sample("i8", (4, 3))) % 4
    x = ctx.array(a)
    before = x[[0, 1]]
    exec(case, {"np": np, "x": x, "i": ctx.array(i)})
    # NumPy would read values that it has just written.
    exec(case.replace("x[0]", "x[0].copy()"), {"np": np, "x": a, "i": i})
    same((x, before), (a, sample("f4")[:2]))


def test_the_crates_own_scatters(ctx, sample, same):
    a, i = sample("f4"), abs(sample("i4", (4, 3))) % 4
    x, rows, lines = ctx.array(a), a.copy(), a.copy()
    np.add.at(rows, i[0], a[:3])
    np.add.at(lines, (np.arange(4)[:, None], i), 2)
    same((x.scatter_add(i[0], x[:3]), x.scatter_add_along_axis(ctx.array(i), 2, 1), x), (rows, lines, a))
    x.put([5, 0], [1, 2], axis=1)
    a[:, [5, 0]] = [1, 2]
    same(x, a)
    holed = np.ma.masked_equal([2, 99, 0], 99)
    assert x[0].take(holed).tolist() == x[0].take(ctx.array(holed)).tolist() == [a[0, 2], None, a[0, 0]]


WRONG = [
    "x[i + 9]",
    "x[i, i - 9]",
    "x[i, [0, 1]]",
    "x[i * 1.0]",
    "x[i > 0]",
    "x[i + 9] = 0",
    "x[i, i + 9] = 0",
    "x[i] = [1, 2]",
    "x[x > 0] = [1, 2]",
    "np.take(x, i + 24)",
    "np.take(x, [24])",
    "np.take(x, i, 2)",
    "np.take(x, i * 1.0)",
    "np.take(x, i, mode='near')",
    "np.take(x[:0], [0], 0, mode='wrap')",
    "np.take_along_axis(x, i + 9, 1)",
    "np.take_along_axis(x, i[0], 1)",
    "np.take_along_axis(x, i[:2], 1)",
    "np.take_along_axis(x, i * 1.0, 1)",
    "np.put(x, i + 24, 0)",
    "np.put_along_axis(x, i + 9, 0, 1)",
    "np.add.at(x, i + 9, 1)",
    "np.compress([1] * 5, x, 0)",
    "np.compress(i, x)",
    "np.nonzero(x[0, 0, ...])",
]


@pytest.mark.parametrize("case", WRONG)
def test_mistakes_raise_what_numpy_does_and_write_nothing(ctx, sample, same, case):
    a, i = sample("f4"), abs(sample("i8", (4, 3))) % 4
    with pytest.raises((IndexError, TypeError, ValueError)) as numpys:
        exec(case, {"np": np, "x": a.copy(), "i": i})
    x = ctx.array(a)
    with pytest.raises(numpys.type):
        exec(case, {"np": np, "x": x, "i": ctx.array(i)})
    same(x, a)


def test_a_few_rows_cost_a_few_rows(sample):
    gpu, a = treefold.Context("gpu"), sample("f4", (512, 512))
    x = gpu.array(a).upload()
    before = gpu.counters()
    x[[5, 9]] = x[[9, 5]]
    x[[1, 2], [3, 4]] += 1
    after = gpu.counters()
    assert all(after[name] - before[name] < a.size / 4 for name in ("bytes_requested", "bytes_downloaded"))
    a[[5, 9]] = a[[9, 5]]
    a[[1, 2], [3, 4]] += 1
    assert_array_equal(x.numpy(), a)


def test_a_recording_gathers_scatters_and_keeps_counts_on_the_device(sample, same):
    gpu = treefold.Context("gpu")
    x, i, total = gpu.zeros(12), gpu.zeros(5, "i4"), gpu.zeros(12)

    def step():
        np.add.at(total, i, x[i])
        return x[i], x.filter(x > 0, at_most=4), x.flat_nonzero(at_most=12), i.unique(at_most=5)

    recording, sums = gpu.record(step), np.zeros(12, "f4")
    for seed in range(2):
        x[...], i[...] = a, j = sample("f4", 12, seed).round(), sample("i4", 5, seed)
        taken, (kept, count), (places, _), ((values, counts), distinct) = recording.run()
        np.add.at(sums, j, a[j])
        same((taken, total), (a[j], sums))
        assert (kept.numpy().compressed().tolist(), int(count)) == (a[a > 0][:4].tolist(), (a > 0).sum())
        assert_array_equal(places.numpy().compressed(), np.flatnonzero(a))
        assert_array_equal([values[: int(distinct)], counts[: int(distinct)]], np.unique(j, return_counts=True))
    i[0] = 12
    with pytest.raises(IndexError, match="12"):
        recording.run()[0].numpy()
    with pytest.raises(ValueError, match="recording cannot wait"):
        gpu.record(lambda: x[x > 0])
