"""Times NumPy's indexing, sorts, scans and ranks on its own arrays and on those of a CPU context.

python python/benches/ordering.py small|large [PART OF A CASE ...]
"""

import sys
import timeit
from typing import Any

import numpy as np

import treefold

CASES = {
    "np.cumsum(x)": 1 << 24,
    "np.sort(x)": 1 << 22,
    "np.argsort(x, stable=True)": 1 << 22,
    "x[i]": 1 << 22,
    "x[x > 0.5]": 1 << 22,
    "x[i] = x": 1 << 22,
    "x[x > 2] = 0": 1 << 22,
    "rows[i[: len(rows)] % len(rows)]": 1 << 22,
    "rows[k, k % 10]": 1 << 22,
    "np.add.at(edges, k, x)": 1 << 22,
    "np.flatnonzero(x > 0.5)": 1 << 22,
    "np.unique(k, return_counts=True)": 1 << 22,
    "np.unique(k, return_inverse=True)": 1 << 22,
    "np.searchsorted(edges, x)": 1 << 22,
    "np.bincount(k)": 1 << 22,
    "np.bincount(k, x)": 1 << 22,
    "np.histogram(x, 100)": 1 << 22,
    "np.histogram(x, 100, weights=x)": 1 << 22,
    "np.median(x)": 1 << 22,
    "np.quantile(rows, [0.1, 0.9], 1)": 1 << 22,
    "np.cov(rows.T)": 1 << 22,
    "np.median(stack, 0)": 36 * 2000 * 2000,
    "np.nanmedian(stack, 0)": 36 * 2000 * 2000,
}


def operands(case: str, size: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    x = rng.random(size, "f4")
    if "stack" in case:
        x[::21] = np.nan
        side = int((size // 36) ** 0.5)
        return {"stack": x[: 36 * side * side].reshape(36, side, side)}
    if case == "np.cumsum(x)":
        return {"x": x}
    rows, edges = x[: size // 20 * 20].reshape(-1, 20), np.linspace(0, 1, 256, dtype="f4")
    return {"x": x, "i": rng.integers(size, size=size), "k": rng.integers(50, size=size), "rows": rows, "edges": edges}


def computed(result: Any) -> None:
    """A gather or a cast is put off until it is read."""
    for each in result if isinstance(result, tuple) else (result,):
        if isinstance(each, treefold.Array):
            each.eval()


def seconds(case: str, names: dict[str, Any]) -> float:
    statement = case if " = " in case else f"computed({case})"
    timer = timeit.Timer(statement, globals={"np": np, "computed": computed, **names})
    if (first := timer.timeit(1)) > 3:
        return first
    number = max(1, int(0.01 / first))
    return min(timer.repeat(2 if first > 0.3 else 5, number)) / number


def main() -> None:
    cpu, (scale, *wanted) = treefold.Context("cpu"), sys.argv[1:]
    for case, large in CASES.items():
        if not wanted or any(part in case for part in wanted):
            names = operands(case, large if scale == "large" else 1000)
            ours = seconds(case, {name: cpu.array(each) for name, each in names.items()})
            numpys = seconds(case, names)
            print(f"{case:36} NumPy {numpys * 1e3:10.3f} ms  treefold {ours * 1e3:10.3f} ms  {numpys / ours:6.2f}x")


if __name__ == "__main__":
    main()
