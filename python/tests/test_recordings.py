import dataclasses
import pickle
import threading
import types

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import treefold


@pytest.fixture(scope="module")
def gpu():
    return treefold.Context("gpu")


def whole_numbers(seed, shape=(4, 6)):
    return np.random.default_rng(seed).integers(-50, 50, shape).astype("f4")


def write(x, step):
    match step:
        case 0:
            x += whole_numbers(1)
        case 1:
            x[...] = whole_numbers(2)
        case 2:
            x[1] += x[2]
        case 3:
            x[x > 10] = 3
        case 4:
            x[[0, 2]] = whole_numbers(3, (2, 6))
        case 5:
            np.multiply(x, x, out=x)
        case 6:
            x[...] = x[::-1] + 0
    return x


def test_every_kind_of_write_between_runs_changes_the_inputs(gpu):
    want, gain = whole_numbers(0), gpu.array(2, "f4")
    x = gpu.array(want)
    recording = gpu.record(lambda: (x * gain).sum(axis=0))
    with pytest.raises(ValueError, match="has not run"):
        recording.output.numpy()

    for step in range(7):
        kept, before = x[:], want.copy()
        write(x, step), write(want, step), gain.fill(step + 1)
        assert_array_equal(recording.run().numpy(), (want * (step + 1)).sum(axis=0))
        assert_array_equal(kept.numpy(), before)


@pytest.mark.parametrize("step", range(7))
def test_a_write_within_carries_over_to_the_next_run(gpu, step):
    want = whole_numbers(9)
    x = gpu.array(want)
    recording = gpu.record(lambda: write(x, step))
    for _ in range(2):
        x += 1
        want += 1
        assert recording.run() is x
        assert_array_equal(x.numpy(), write(want, step))


@pytest.mark.parametrize(
    "derive", [lambda a: a * 2, lambda a: a[::-1], lambda a: +a, lambda a: a.T.reshape(4, 6), lambda a: a.astype("f4")]
)
def test_a_view_or_an_expression_from_outside_is_an_input_of_its_own(gpu, derive):
    source = gpu.array(whole_numbers(4))
    read, written, start = derive(source), derive(source), derive(whole_numbers(4))
    recording = gpu.record(lambda: written.__iadd__(read))
    source += 1000
    assert recording.run() is written
    read[...] = whole_numbers(5)
    recording.run()
    assert_array_equal(written.numpy(), 2 * start + whole_numbers(5))
    assert_array_equal(source.numpy(), whole_numbers(4) + 1000)


def test_whatever_is_returned_holds_the_last_run(gpu):
    @dataclasses.dataclass
    class Pair:
        row: treefold.Array
        rest: dict

    x = gpu.zeros((4, 6))
    recording = gpu.record(lambda: Pair(x[1], {"all": [x + 1, x.with_nodata(0).max(to_array=True), +x, 7]}))
    for seed in range(3):
        x[...] = values = whole_numbers(seed)
        output = recording.run()
        earlier = output.row.copy()
        x[...] = 0
        plus_one, greatest, same, number = output.rest["all"]
        assert (output.row.tolist(), same.tolist()) == (values[1].tolist(), values.tolist())
        assert (plus_one.tolist(), greatest.item(), number) == ((values + 1).tolist(), values.max(), 7)
        recording.run()
        assert (earlier.tolist(), greatest.item() is np.ma.masked) == (values[1].tolist(), True)


def test_an_array_that_is_kept_elsewhere_holds_the_last_run(gpu):
    x, model = gpu.zeros((4, 6)), types.SimpleNamespace()

    def step():
        model.doubled, model.row = x * 2, x[1]
        cycle = [types.SimpleNamespace(negated=-x), types.SimpleNamespace]
        cycle.append(cycle)
        return cycle

    recording = gpu.record(step)
    for seed in range(2):
        x[...] = values = whole_numbers(seed)
        negated = recording.run()[0].negated
        x[...] = 0
        for got, want in [(model.doubled, values * 2), (model.row, values[1]), (negated, -values)]:
            assert_array_equal(got.numpy(), want)


def test_a_function_whose_calls_come_later_is_refused(gpu):
    async def coroutine():
        gpu.zeros(1)

    for function in (coroutine, lambda: (gpu.zeros(size) for size in range(2))):
        with pytest.raises(TypeError, match="too late"):
            gpu.record(function)


def test_a_recorded_step_of_conjugate_gradients_solves_a_system(gpu):
    matrix = scipy.sparse.diags([-1.0, 4.0, -1.0], [-1, 0, 1], (200, 200), dtype="f4")
    a, b = gpu.sparse(matrix), whole_numbers(6, 200)
    x, r = gpu.zeros(200), gpu.array(b)
    p, squares = r * 1, r @ r

    def step():
        nonlocal x, r
        q = a @ p
        length = squares / (p @ q)
        x += length * p
        r -= length * q
        new = r @ r
        p[...] = r + new / squares * p
        squares[...] = new

    kept = x[:5]
    recording = gpu.record(step)
    before = gpu.counters()
    for _ in range(12):
        assert recording.run() is None
    after = gpu.counters()
    assert all(before[name] == after[name] for name in ("bytes_requested", "pipeline_misses", "bytes_downloaded"))
    assert_allclose(x.numpy(), np.linalg.solve(matrix.toarray().astype("f8"), b), atol=1e-4)
    assert kept.tolist() == [0] * 5


def test_a_result_that_is_written_into_its_broadcast_is_still_filled(gpu):
    x = gpu.array([1, 2], "f4")
    recording = gpu.record(lambda: x * 2)
    result = recording.run()
    rows = result.broadcast_to((4, 2))
    rows[0] = result
    x += 1
    assert recording.run().tolist() == [4, 6]


def test_a_view_that_is_read_after_its_array_was_written_is_refused_and_kept(gpu):
    x = gpu.array(whole_numbers(7))
    row = x[0]
    with pytest.raises(ValueError, match="copy"):
        gpu.record(lambda: x.__iadd__(1) + row)
    assert (x.tolist(), row.tolist()) == (whole_numbers(7).tolist(), whole_numbers(7)[0].tolist())


def test_a_call_that_would_wait_raises_and_nothing_is_lost(gpu):
    values = whole_numbers(8)
    x = gpu.array(values)
    waits = [x.sum, x.numpy, x.stats, x.median, x.histogram, gpu.synchronize, lambda: bool(x[0, 0]), lambda: x[x > 0]]
    for wait in [*waits, lambda: np.tile(x, 2), lambda: x.to_context(treefold.Context("cpu"))]:
        with pytest.raises(ValueError, match="recording cannot wait"):
            gpu.record(lambda wait=wait: (x.__iadd__(1), wait()))
    with pytest.raises(ZeroDivisionError):
        gpu.record(lambda: (x.__iadd__(1), 1 / 0))
    with pytest.raises(ValueError, match="within another"):
        gpu.record(lambda: gpu.record(list))
    for device in ("cpu", "auto"):
        with pytest.raises(ValueError, match="device gpu"):
            treefold.Context(device).record(list)
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(gpu.record(list))
    assert_array_equal(x.numpy(), values)


def test_other_threads_go_on_and_may_run_it(gpu):
    x, y, seen = gpu.array([1, 2], "i4"), gpu.array([3, 4], "i4"), []

    def on_a_thread(call):
        thread = threading.Thread(target=call)
        thread.start()
        thread.join()

    once = gpu.record(lambda: (on_a_thread(lambda: seen.append(y.sum())), x.__imul__(3)))
    twice = gpu.record(lambda: (once.run(), once.run()))
    on_a_thread(twice.run)
    assert (seen, x.tolist()) == ([7], [9, 18])
