"""The peers' side of the `sparse` benchmarks: SciPy, and cuSPARSE through PyTorch and CuPy."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from peers import Job, Peer, uniform

ENTRIES = 10_000_000
ORDER = 250_000
ZIPF_SCALE = 839_000


def _lengths(kind: str) -> npt.NDArray[np.int64]:
    """The row lengths of benches/kernels/sparse.rs, in another random order."""
    if kind == "even":
        return np.full(ORDER, ENTRIES // ORDER)
    lengths = np.minimum(ZIPF_SCALE // np.arange(1, ORDER + 1), ORDER)
    lengths[lengths.sum() - ENTRIES :] += 1
    return np.random.default_rng(0).permutation(lengths)


@functools.cache
def _arrays(kind: str) -> tuple[npt.NDArray[np.float32], npt.NDArray[np.int32], npt.NDArray[np.int32]]:
    """Values, columns and offsets."""
    rng, lengths = np.random.default_rng(1), _lengths(kind)
    rows = [np.sort(rng.choice(ORDER, length, replace=False, shuffle=False)) for length in lengths]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return uniform(int(offsets[-1]), 1), np.concatenate(rows).astype(np.int32), offsets.astype(np.int32)


def _matrix(peer: Peer, kind: str) -> Any:
    values, columns, offsets = (peer.array(array) for array in _arrays(kind))
    if peer.name == "PyTorch":
        return peer.xp.sparse_csr_tensor(offsets, columns, values, (ORDER, ORDER))
    module = importlib.import_module("scipy.sparse" if peer.name == "NumPy" else "cupyx.scipy.sparse")
    return module.csr_matrix((values, columns, offsets), (ORDER, ORDER))


def jobs(length: int) -> dict[str, Job]:
    """The matrices have the same size on every device, whatever `length` is."""

    def prepare(kind: str, width: int, peer: Peer) -> Callable[[], object]:
        b = uniform(ORDER * width, 2)
        a, b = _matrix(peer, kind), peer.array(b if width == 1 else b.reshape(ORDER, width))
        return lambda: a @ b

    return {
        f"spmm f32, {kind}, {width} columns": functools.partial(prepare, kind, width)
        for kind in ("even", "power law")
        for width in (1, 32, 128)
    }
