"""The peers' side of the `sort`, `index` and `order-axes` benchmarks."""

import math
from collections.abc import Callable
from typing import Any

from peers import Job, Peer

Call = Callable[[], object]


def _is_torch(peer: Peer) -> bool:
    return peer.name == "PyTorch"


def _argsort(peer: Peer, x: Any) -> object:
    if peer.name == "CuPy":
        return x.argsort()
    return x.argsort(stable=True) if _is_torch(peer) else x.argsort(kind="stable")


def _top_ten(peer: Peer, x: Any) -> object:
    return x.topk(10) if _is_torch(peer) else peer.xp.argpartition(x, -10, -1)[..., -10:]


def _scatter_add(peer: Peer, labels: Any, x: Any) -> object:
    sums = x[:100] * 0
    return sums.index_add_(0, labels, x) if _is_torch(peer) else peer.xp.add.at(sums, labels, x)


def _median(peer: Peer, x: Any) -> object:
    return x.nanmedian(0) if _is_torch(peer) else peer.xp.nanmedian(x, 0)


def jobs(length: int) -> dict[str, Job]:
    count = length // 4

    def on(shape: tuple[int, ...], call: Callable[[Peer, Any], object], dtype: str = "float32") -> Job:
        def prepare(peer: Peer) -> Call:
            x = peer.cast(peer.uniform(math.prod(shape), 1), dtype).reshape(shape)
            return lambda: call(peer, x)

        return prepare

    def indexed(extent: int, call: Callable[[Peer, Any, Any], object]) -> Job:
        def prepare(peer: Peer) -> Call:
            x = peer.uniform(count, 1)
            indices = peer.cast((peer.cast(x, "float64") + 1) / 2 * (extent - 1), "int64")
            return lambda: call(peer, indices, x)

        return prepare

    def put(peer: Peer) -> Call:
        written = peer.uniform(count, 2)
        return indexed(count, lambda _, indices, x: written.__setitem__(indices, x))(peer)

    def search(peer: Peer) -> Call:
        x = peer.uniform(count, 1)
        ascending = x.sort().values if _is_torch(peer) else peer.xp.sort(x)
        return lambda: peer.xp.searchsorted(ascending, x)

    def sort(peer: Peer, x: Any) -> object:
        return peer.xp.sort(x)

    return {
        "sort f32": on((count,), sort),
        "sort f64": on((count,), sort, "float64"),
        "stable argsort f32": on((count,), _argsort),
        "sort f32, rows of 32": on((count // 32, 32), sort),
        "sort f32, rows of 1024": on((count // 1024, 1024), sort),
        "top 10 f32": on((count,), _top_ten),
        "top 10 f32, rows of 1024": on((count // 1024, 1024), _top_ten),
        "sort of 1024 f32": on((1024,), sort),
        "searchsorted f32": search,
        "take f32": indexed(count, lambda _, indices, x: x[indices]),
        "put f32": put,
        "scatter_add f32 to 100": indexed(100, _scatter_add),
        "x[x > 0] f32": on((count,), lambda _, x: x[x > 0]),
        "unique of 100 i64": indexed(100, lambda peer, labels, _: peer.xp.unique(labels, return_counts=True)),
        "median of 36 f32, axis 0": on((36, length // 64), _median),
    }
