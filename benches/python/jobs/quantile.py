"""The peers' side of the `quantile` benchmarks."""

from collections.abc import Callable
from typing import Any

from peers import Job, Peer

THREE = [2, 50, 98]


def jobs(length: int) -> dict[str, Job]:
    def percentiles(percents: list[int], make: Callable[[Any], Any], dtype: str = "float32") -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            values = make(peer.uniform(length, 1))
            if percents == [50] and peer.name != "NumPy":
                return lambda: float(peer.xp.median(values))
            if peer.name != "PyTorch":
                x = peer.cast(values, dtype)
                return lambda: peer.xp.percentile(x, percents).tolist()
            # torch.quantile refuses more than 2^24 elements, and sorts as this does.
            x = peer.cast(values, "int16" if dtype == "uint16" else dtype)
            ranks = [(len(x) - 1) * percent // 100 for percent in percents]
            return lambda: x.sort().values[ranks].tolist()

        return prepare

    return {
        "3 quantiles f32": percentiles(THREE, lambda x: x),
        "median f32": percentiles([50], lambda x: x),
        "99 quantiles f32": percentiles(list(range(1, 100)), lambda x: x),
        "3 quantiles f32, 980 to 1020": percentiles(THREE, lambda x: 1000 + x * 20),
        "3 quantiles f32, constant": percentiles(THREE, lambda x: x * 0 + 0.3),
        "3 quantiles u16": percentiles(THREE, lambda x: x * 5000 + 5000, "uint16"),
        "3 quantiles f64": percentiles(THREE, lambda x: x, "float64"),
        "3 quantiles of 1024 f32": percentiles(THREE, lambda x: x[:1024]),
    }
