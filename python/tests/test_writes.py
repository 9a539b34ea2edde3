import operator
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treefold

AUGMENTED = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]


@pytest.fixture(scope="module")
def cpu():
    return treefold.Context("cpu")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8", "f4"])
@pytest.mark.parametrize("name", AUGMENTED)
def test_augmented_assignment_does_and_refuses_what_numpys_does(cpu, sample, same, name, dtype):
    augment = getattr(operator, f"i{name}")
    rows = [np.abs(sample(each, 6, 1)) for each in ("?", "u1", "i4", "f4", "f8")]
    for right in [True, 2, 2.5, 300, 2**70, np.int64(2), np.float64(2), np.uint8(3), *rows, np.ones((2, 4, 6), dtype)]:
        want, x = sample(dtype), cpu.array(sample(dtype))
        try:
            augment(want, right)
        except (TypeError, ValueError, OverflowError):
            with pytest.raises((TypeError, ValueError, OverflowError)):
                augment(x, right)
        else:
            assert augment(x, right) is x
        same(x, want)


def test_writes_to_parts_are_numpys(ctx, sample, same):
    def program(x):
        x[1] += 1
        x[:, ::-2] *= x[:, :3]
        x[2] = x[1] - x[3]
        x[1:] -= x[:-1]
        x[0, 0] = 2.9
        x[3] = np.full((1, 1, 6), 1.5)
        x[0, 1:3] = [7, 8]
        x[x < -5] = 0
        x[x > 6] += 1
        x[[0, 2], 1:3] = x[[3, 1], :2]
        x[x[:, 0] > 0] -= x[0]
        x @= np.eye(6, dtype=x.dtype)[::-1]
        x += x
        np.add(x, 1, out=x)
        np.multiply(x, 3, out=x, where=x > 4)
        np.copyto(x, -1, where=x == 1)
        return x

    for dtype in ("i4", "f4"):
        x = ctx.array(sample(dtype))
        before = x[1]
        same(program(x), program(sample(dtype)))
        same(before, sample(dtype)[1])
    for key in (9, [9], 1.5, "row", np.ones(3, bool)):
        with pytest.raises(IndexError):
            x[key] = 0
        with pytest.raises(IndexError):
            x[key]
    with pytest.raises(ValueError, match="broadcast"):
        x[0] = [1, 2]


def test_writes_carry_masks(ctx, sample, same):
    def program(x, y):
        x[1] += y[1]
        x[2, :3] = 5
        x[0, 0] = np.ma.masked
        x[3] = y[0]
        x[:, [4, 5]] = y[:, [1, 0]]
        x *= 2
        return x

    a, b = sample("i4", hidden=99), sample("i4", seed=1, hidden=99)
    same(program(ctx.array(a), ctx.array(b)), program(a.copy(), b))


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("statement", ["x[5] += 1", "x[:, 5] *= 2", "x[5] = x[4] + 1", "x[5] = x[6]", "x[5] -= x[0]"])
def test_a_row_costs_a_row(sample, same, statement, is_masked):
    gpu, want = treefold.Context("gpu"), sample("f4", (512, 512), hidden=99 if is_masked else None)
    x = gpu.array(want).upload()
    before = gpu.counters()["bytes_requested"]
    exec(statement, {"x": x})
    assert gpu.counters()["bytes_requested"] - before < want.size / 8
    exec(statement, {"x": want})
    same(x, want)


def test_threads_write_their_own_rows_and_read_meanwhile(ctx):
    x, total, faults = ctx.zeros((4, 20000), "i4"), ctx.zeros(3, "i4"), []

    def work(row):
        try:
            for step in range(30):
                x[row] += row + 1
                operator.iadd(total, 1)
                seen = x.numpy()
                assert (seen == seen[:, :1]).all() and seen[row, 0] == (step + 1) * (row + 1)
        except Exception as error:
            faults.append(error)

    threads = [threading.Thread(target=work, args=(row,)) for row in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert not faults
    assert (x[:, -1].tolist(), total.tolist()) == ([30, 60, 90, 120], [120] * 3)


def test_borrowed_memory_may_change_once_a_call_has_returned(cpu):
    host = np.ones((2000, 2000), "f4")
    x, y = cpu.array(host, copy=False), cpu.zeros(host.shape)
    y += x
    results = [y, x.copy(), (x * 1).eval(), x.max(0), x.T.ravel(), cpu.concat([x, x]), x[:, :1] @ x[:1]]
    host[:] = 7
    assert [result.min_max() for result in results] == [(1, 1)] * len(results)


def test_two_arrays_that_are_written_differ(ctx):
    x, y = ctx.array([1, 2], "f4"), ctx.array([3, 4], "f4")
    ctx.swap(x, y)
    ctx.swap(y, x)
    ctx.rot(y, x, 0, 1)
    assert_array_equal([x.numpy(), y.numpy()], [[-3, -4], [1, 2]])
    with pytest.raises(ValueError, match="same"):
        ctx.rot(x, x, 0, 1)
