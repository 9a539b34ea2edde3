"""The peers' side of the `sparse` benchmarks: SciPy, and cuSPARSE through PyTorch and CuPy."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from peers import Job, Peer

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


def _arrays(peer: Peer, kind: str) -> tuple[Any, Any, Any]:
    """Values, columns and offsets. A row's entries have equal shares of the columns, and a random column in each."""
    offsets = peer.array(np.concatenate([[0], np.cumsum(_lengths(kind))]))
    entries = peer.arange(ENTRIES)
    rows = peer.xp.searchsorted(offsets, entries, side="right") - 1
    places, lengths = entries - offsets[rows], offsets[rows + 1] - offsets[rows]
    first, end = places * ORDER // lengths, (places + 1) * ORDER // lengths
    columns = first + peer.cast((peer.uniform(ENTRIES, 3) + 1) * 2**23, "int64") % (end - first)
    return peer.uniform(ENTRIES, 1), peer.cast(columns, "int32"), peer.cast(offsets, "int32")


@functools.cache
def _matrix(peer: Peer, kind: str) -> Any:
    values, columns, offsets = _arrays(peer, kind)
    if peer.name == "PyTorch":
        return peer.xp.sparse_csr_tensor(
            offsets, columns, values, (ORDER, ORDER), device=peer.device, check_invariants=True
        )
    module = importlib.import_module("scipy.sparse" if peer.name == "NumPy" else "cupyx.scipy.sparse")
    return module.csr_matrix((values, columns, offsets), (ORDER, ORDER))


def jobs(length: int) -> dict[str, Job]:
    """The matrices have the same size on every device, whatever `length` is."""

    def prepare(kind: str, width: int, peer: Peer) -> Callable[[], object]:
        b = peer.uniform(ORDER * width, 2)
        a, b = _matrix(peer, kind), b if width == 1 else b.reshape(ORDER, width)
        return lambda: a @ b

    return {
        f"spmm f32, {kind}, {width} columns": functools.partial(prepare, kind, width)
        for kind in ("even", "power law")
        for width in (1, 32, 128)
    }
