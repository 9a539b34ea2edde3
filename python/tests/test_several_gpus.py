import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import treefold
from treefold import _native


@pytest.fixture(scope="module")
def other():
    return treefold.Context("gpu")


def test_arrays_views_and_expressions_go_to_another_context(ctx, other, sample, same):
    for data in (sample("int16"), sample("float32", hidden=np.nan), sample("bool"), sample("uint8", (0, 3))):
        x = ctx.array(data)
        for got, want in [(x, data), (x.T[::-1], data.T[::-1]), (x > 0, data > 0)]:
            sent = got.to_context(other)
            assert sent.context is other and sent.is_masked == got.is_masked
            same(sent, want)
            same(sent.to_context(ctx), want)
    assert ctx.array([1, -9, 3], "int32").with_nodata(-9).to_context(other).tolist() == [1, None, 3]


def test_the_copy_is_a_value_of_its_own(ctx, other):
    x = ctx.array([1, 2], "int32")
    copies = [x.to_context(ctx), x.to_context(other)]
    x += 1
    assert [copy.tolist() for copy in copies] == [[1, 2], [1, 2]]


def test_a_mismatch_names_the_remedy(ctx, other):
    x, y = ctx.zeros(2), other.zeros(2)
    for call in (lambda: x + y, lambda: x @ y, lambda: ctx.array(y)):
        with pytest.raises(ValueError, match="to_context") as caught:
            call()
        assert caught.value.code == "context_mismatch"
    with pytest.raises(TypeError, match="Context"):
        x.to_context("gpu")


def test_an_adapter_is_chosen_by_its_index():
    adapters, distinct = treefold.Context.adapters(), treefold.Context.distinct_adapters()
    assert distinct and all(adapters[index] == info for index, info in distinct.items())
    for index, info in distinct.items():
        assert treefold.Context("gpu", adapter=index).device_info == info
    assert treefold.Context("gpu", worker=7).device_info in distinct.values()
    with pytest.raises(RuntimeError, match=f"index {len(adapters)}"):
        treefold.Context("gpu", adapter=len(adapters))
    with pytest.raises(TypeError, match="part of a name, not DeviceInfo"):
        treefold.Context("gpu", adapter=adapters[0])
    for options in ({"adapter": -1}, {"worker": -1}):
        with pytest.raises(ValueError, match="0 or more"):
            treefold.Context("gpu", **options)


def run(script, folder):
    (folder / "script.py").write_text(script)
    environment = os.environ | {"TMPDIR": str(folder)}
    command = [sys.executable, folder / "script.py"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240, check=False)


def test_the_workers_of_a_machine_get_different_numbers(tmp_path):
    script = """
import multiprocessing, dask, dask.array, distributed, treefold, treefold.dask
from treefold._default import _Default

def number(barrier=None):
    treefold.stats([1])
    if barrier is not None:
        barrier.wait(120)
    return _Default.worker and _Default.worker.value

if __name__ == "__main__":
    print(number())
    with multiprocessing.Manager() as manager:
        barrier = manager.Barrier(2)
        tasks = [dask.delayed(number)(barrier) for _ in range(2)]
        print(sorted(dask.compute(*tasks, scheduler="processes", num_workers=2, chunksize=1)))
    options = {"threads_per_worker": 1, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(n_workers=2, **options) as client:
        assert treefold.dask.stats(dask.array.ones(100, chunks=10)).compute().count == 100
        print(sorted(client.run(number).values()))
    treefold.set_default_context(None)
    with distributed.Client(n_workers=1, processes=False, **options) as client:
        print(client.submit(lambda: __import__("script").number()).result())
"""
    done = run(script, tmp_path)
    assert done.stdout.splitlines() == ["None", "[0, 1]", "[0, 1]", "0"], done.stderr


def test_a_killed_workers_number_is_free_again(tmp_path, monkeypatch):
    script = "import os, treefold\nheld = treefold._native.WorkerNumber()\nprint(held.value, flush=True)\n"
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    first = _native.WorkerNumber()
    done = run(script + "os.kill(os.getpid(), 9)", tmp_path)
    assert (first.value, done.stdout, done.returncode) == (0, "1\n", -signal.SIGKILL)
    assert _native.WorkerNumber().value == 1
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    assert _native.WorkerNumber().value == os.getpid()


def test_a_lock_file_that_cannot_be_opened_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "treefold-worker-0.lock").symlink_to("nowhere")
    os.mkfifo(tmp_path / "treefold-worker-1.lock")
    assert _native.WorkerNumber().value == 2
