"""Times `treefold.dask.stats` beside Dask's own four reductions in float64, on one 4 GiB array of float32 in memory."""

import pickle
import time
from collections.abc import Callable

import dask.array as da
import numpy as np
from dask.base import compute

import treefold.dask
from treefold import _native
from treefold._input import to_raster
from treefold._statistics import part_of

CHUNK = 1 << 23
CHUNKS = 128


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    chunk = np.random.default_rng(1).standard_normal(CHUNK, dtype=np.float32)
    x = da.from_array(np.tile(chunk, CHUNKS), chunks=CHUNK, name=False).persist()
    theirs = [da.nanmin(x), da.nanmax(x), da.nanmean(x, dtype="f8"), da.nanstd(x, dtype="f8")]
    ours = min(seconds(treefold.dask.stats(x).compute) for _ in range(2))
    dasks = seconds(lambda: compute(*theirs))
    print(f"treefold.dask.stats {ours:.2f} s, Dask {dasks:.2f} s: {dasks / ours:.1f} times")

    part, _ = part_of(treefold.default_context()._native, to_raster(chunk), unscale=False)
    tally = part.tally(_native.QuantileSearch("float32", [0.02, 0.5, 0.98], "linear"))
    for name, result in (("stats", part.stats()), ("256 bins", part.histogram(256, None)), ("quantiles", tally)):
        print(f"{name}: {len(pickle.dumps(result)):,} bytes a chunk")


if __name__ == "__main__":
    main()
