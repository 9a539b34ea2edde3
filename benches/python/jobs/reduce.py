"""The peers' side of the `reduce` benchmarks."""

from collections.abc import Callable
from typing import Any

from peers import Job, Peer


def _four_statistics(peer: Peer, x: Any) -> object:
    """The nearest that the peers come to exact statistics: accumulation in float64."""
    wide = peer.xp.float64
    if peer.name == "PyTorch":
        std, mean = peer.xp.std_mean(x.to(wide), correction=0)
        least, most = x.aminmax()
    else:
        std, mean, least, most = x.std(dtype=wide), x.mean(dtype=wide), x.min(), x.max()
    return [float(value) for value in (least, most, mean, std)]


def jobs(length: int) -> dict[str, Job]:
    def over(count: int, call: Callable[[Peer, Any], object]) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            x = peer.uniform(count, 1)
            return lambda: call(peer, x)

        return prepare

    return {
        "sum f32": over(length, lambda _, x: float(x.sum())),
        "exact sum f32": over(length, lambda peer, x: float(x.sum(dtype=peer.xp.float64))),
        "stats f32": over(length, _four_statistics),
        "max f32": over(length, lambda _, x: float(x.max())),
        "argmax f32": over(length, lambda _, x: int(x.argmax())),
        "sum of 1,024 f32": over(1024, lambda _, x: float(x.sum())),
    }
