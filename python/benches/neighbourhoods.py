"""Times filters and resampling beside SciPy, Pillow and OpenCV, from an Array to NumPy's array.

`python python/benches/neighbourhoods.py [--device cpu|gpu|auto] [--sides 64 2048] [--only TEXT]`
"""

import argparse
import functools
import importlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import treefold

Job = tuple[str, Callable[[], treefold.Array], dict[str, Callable[[], Any]]]

cv2, ndimage, image = (importlib.import_module(name) for name in ("cv2", "scipy.ndimage", "PIL.Image"))


def milliseconds(call: Callable[[], Any]) -> float:
    """The best of the calls in half a second."""
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def read(call: Callable[[], treefold.Array]) -> Any:
    return call().numpy()


def resize(x: treefold.Array, a: Any, side: int, method: Any) -> Job:
    """OpenCV widens no weights but those of an area, so its other ways to shrink do less and are left out."""
    pillows = {"cubic": "BICUBIC", "average": "BOX"}.get(method, method.upper())
    opencvs = {"bilinear": "LINEAR", "lanczos": "LANCZOS4", "average": "AREA"}.get(method, method.upper())
    peers: dict[str, Callable[[], Any]] = {}
    if method != "mode":
        peers["Pillow"] = lambda: np.asarray(image.fromarray(a).resize((side, side), image.Resampling[pillows]))
    if method != "mode" and (side > len(a) or method in ("nearest", "average")):
        peers["OpenCV"] = lambda: cv2.resize(a, (side, side), interpolation=getattr(cv2, f"INTER_{opencvs}"))
    return f"{method}, {len(a)} to {side}", lambda: x.resize((side, side), method), peers


def sample(x: treefold.Array, a: Any, method: Any) -> Job:
    """A grid turned by 6 degrees. OpenCV may round positions to 1/32, and its Lanczos has four lobes."""
    down, across = np.indices(a.shape, "f4")
    rows, columns = down * 0.9 + across * 0.1, across * 0.9 - down * 0.1 + len(a) / 10
    ours = x.context.array(rows), x.context.array(columns)
    opencvs = {"bilinear": "LINEAR", "lanczos": "LANCZOS4"}.get(method, method.upper())
    flag, border = getattr(cv2, f"INTER_{opencvs}"), cv2.BORDER_REPLICATE
    peers = {"OpenCV": lambda: cv2.remap(a, columns, rows, flag, borderMode=border)}
    if (order := {"nearest": 0, "bilinear": 1, "cubic": 3}.get(method)) is not None:
        peers["SciPy"] = lambda: ndimage.map_coordinates(a, (rows, columns), None, order, "nearest", prefilter=False)
    return f"{method} samples", lambda: x.sample(*ours, method, edge="clamp"), peers


def filters(x: treefold.Array, a: Any) -> Iterator[Job]:
    """All clamp at the edges. OpenCV keeps bytes as bytes, and has a median beyond 5 x 5 only for those."""
    octets, kernel = (a * 256).astype("u1"), np.random.default_rng(2).random((5, 5), "f4")
    y, border, mode = x.context.array(octets), {"borderType": cv2.BORDER_REPLICATE}, {"mode": "nearest"}

    def job(
        name: str, ours: Callable[[], treefold.Array], scipys: Callable[[], Any], opencvs: Callable[[], Any]
    ) -> Job:
        return name, ours, {"OpenCV": opencvs, "SciPy": scipys}

    yield job(
        "5 x 5 correlation",
        lambda: x.correlate(kernel, edge="clamp"),
        lambda: ndimage.correlate(a, kernel, **mode),
        lambda: cv2.filter2D(a, -1, kernel, **border),
    )
    yield job(
        "Gaussian of sigma 2",
        lambda: x.gaussian(2, edge="clamp"),
        lambda: ndimage.gaussian_filter(a, 2, **mode),
        lambda: cv2.GaussianBlur(a, (17, 17), 2, **border),
    )
    yield job(
        "5 x 5 mean",
        lambda: x.focal("mean", 5, edge="clamp"),
        lambda: ndimage.uniform_filter(a, 5, **mode),
        lambda: cv2.blur(a, (5, 5), **border),
    )
    yield job(
        "5 x 5 maximum",
        lambda: x.focal("max", 5, edge="clamp"),
        lambda: ndimage.maximum_filter(a, 5, **mode),
        lambda: cv2.dilate(a, np.ones((5, 5), "u1"), **border),
    )
    yield job(
        "5 x 5 median",
        lambda: x.focal("median", 5, edge="clamp"),
        lambda: ndimage.median_filter(a, 5, **mode),
        lambda: cv2.medianBlur(a, 5),
    )
    yield job(
        "7 x 7 median of bytes",
        lambda: y.focal("median", 7, edge="clamp"),
        lambda: ndimage.median_filter(octets, 7, **mode),
        lambda: cv2.medianBlur(octets, 7),
    )


def jobs(ctx: treefold.Context, side: int) -> Iterator[Job]:
    a = np.random.default_rng(1).random((side, side), "f4")
    half, classes = a[::2, ::2].copy(), (a * 8).astype("u1")
    x = ctx.array(a)
    yield from filters(x, a)
    for method in ("nearest", "bilinear", "cubic", "lanczos", "average"):
        yield resize(x, a, side * 2 // 5, method)
        if method != "average":
            yield resize(ctx.array(half), half, side, method)
            yield sample(x, a, method)
    yield resize(ctx.array(classes), classes, side * 2 // 5, "mode")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sides", type=int, nargs="+", default=[64, 2048])
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    ctx = treefold.Context(options.device)
    for side in options.sides:
        print(f"{side} x {side}, in ms")
        for name, ours, peers in jobs(ctx, side):
            if options.only in name:
                calls: dict[str, Callable[[], Any]] = {"treefold": functools.partial(read, ours), **peers}
                calls["treefold"]()
                print(f"  {name:28}", *(f"{who} {milliseconds(call):<9.3g}" for who, call in calls.items()), flush=True)


if __name__ == "__main__":
    main()
