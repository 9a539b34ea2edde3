"""The peers' side of the `histogram` benchmarks."""

from collections.abc import Callable

from peers import Job, Peer


def jobs(length: int) -> dict[str, Job]:
    def even(bins: int, dtype: str = "float32", *, constant: bool = False) -> Job:
        def prepare(peer: Peer) -> Callable[[], object]:
            x = peer.cast(peer.uniform(length, 1), dtype)
            if constant:
                x[...] = 0.3
            if peer.name == "PyTorch":
                return lambda: peer.xp.histc(x, bins, -1.0, 1.0).tolist()
            return lambda: peer.xp.histogram(x, bins, (-1.0, 1.0))[0].tolist()

        return prepare

    def each_value(peer: Peer) -> Callable[[], object]:
        x = peer.cast(peer.uniform(length, 1) * 128 + 128, "uint8")
        return lambda: peer.xp.bincount(x, minlength=256).tolist()

    return {
        "histogram f32, 256 bins": even(256),
        "histogram f32, 256 bins, constant": even(256, constant=True),
        "histogram f32, 4000 bins": even(4000),
        "histogram f32, 65536 bins": even(65_536),
        "histogram u8, each value": each_value,
        "histogram f64, 256 bins": even(256, "float64"),
    }
