"""Writes quantiles.json, NumPy's answers for every quantile method: `python quantiles.py > quantiles.json`."""

import json
from typing import Any

import numpy as np

METHODS: list[Any] = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]
# With these lengths they fall on whole positions, on halves of both parities, between, and beyond both ends.
PROBABILITIES = [0.0, 0.02, 0.125, 0.15, 0.25, 0.3, 1 / 3, 0.5, 0.625, 0.75, 0.98, 1.0]
LENGTHS = [1, 2, 4, 7, 10]


def case(length: int) -> dict[str, object]:
    values = np.random.default_rng(length).normal(size=length).round(2)
    return {
        "values": values.tolist(),
        "probabilities": PROBABILITIES,
        "median": float(np.median(values)),
        "quantiles": {method: np.quantile(values, PROBABILITIES, method=method).tolist() for method in METHODS},
    }


print("[\n" + ",\n".join(json.dumps(case(length), separators=(",", ":")) for length in LENGTHS) + "\n]")
