"""The peers' side of the `quantile` benchmarks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from peers import Job, Peer, uniform

THREE = [2, 50, 98]


def jobs(length: int) -> dict[str, Job]:
    def percentiles(percents: list[int], make: Callable[[npt.NDArray[np.float32]], npt.NDArray[Any]]) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            values = make(uniform(length, 1))
            if peer.name != "PyTorch":
                x = peer.array(values)
                return lambda: peer.xp.percentile(x, percents).tolist()
            # torch.quantile refuses more than 2^24 elements, and sorts as this does.
            x = peer.array(values.astype(np.int32) if values.dtype == np.uint16 else values)
            ranks = [(len(values) - 1) * percent // 100 for percent in percents]
            return lambda: x.sort().values[ranks].tolist()

        return prepare

    return {
        "3 quantiles f32": percentiles(THREE, lambda x: x),
        "median f32": percentiles([50], lambda x: x),
        "99 quantiles f32": percentiles(list(range(1, 100)), lambda x: x),
        "3 quantiles f32, 980 to 1020": percentiles(THREE, lambda x: 1000 + x * 20),
        "3 quantiles f32, constant": percentiles(THREE, lambda x: np.full_like(x, 0.3)),
        "3 quantiles u16": percentiles(THREE, lambda x: (x * 5000 + 5000).astype(np.uint16)),
        "3 quantiles f64": percentiles(THREE, lambda x: x.astype(np.float64)),
        "3 quantiles of 1024 f32": percentiles(THREE, lambda x: x[:1024]),
    }
