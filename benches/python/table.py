"""The table of treefold's times beside the peers'."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

Row = dict[str, Any]

HEADLINE = re.compile(
    r"(exact )?sum f32|stats f32|argmax f32|sum of 1,024 f32|gemm float(32|16) \d*[02468]|gemv float32, matrix x vector"
    r"|a\*b\+c|a/b|exp|NDVI of u16 into sum|spmm f32, [a-z ]+, (1|32) columns|sum, square, axis \d|nrm2|dot"
    r"|layer_norm, rows of 4096|histogram f32, 256 bins|median f32|stats f32, streamed from the host"
    r"|cumsum, float32|sort f32|stable argsort f32"
)


def is_headline(job: str) -> bool:
    return HEADLINE.fullmatch(job) is not None


def parse_rows(text: str) -> list[Row]:
    """The whole rows among some lines. A driver may print between them, and a stopped process may leave half a row."""
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"') and line.endswith("}")]


def jobs_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row["job"] for row in rows))


def markdown(heads: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heads, ["---"] * len(heads), *rows))


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e3:.3f}"


def comparison(ours: list[Row], theirs: list[Row], wanted: Callable[[str], bool] = bool) -> str:
    if not ours:
        return "No job was timed.\n"
    # Of a job that ran twice, the later row counts.
    calls = {row["job"]: row for row in ours if row["timed"] == "call"}
    kernels = {row["job"]: row["seconds"] for row in ours if row["timed"] == "kernels"}
    peers: dict[str, dict[str, float]] = {}
    for row in theirs:
        peers.setdefault(row["peer"], {})[row["job"]] = row["seconds"]

    def cells(job: str) -> list[str]:
        if job not in calls:
            alone = [milliseconds(by.get(job)) for by in peers.values()]
            return [job, "", milliseconds(kernels[job]), "", *alone]
        seconds, rate = calls[job]["seconds"], " ".join(calls[job]["rate"].split())
        beside = [f"{milliseconds(by[job])} ({by[job] / seconds:.2f})" if job in by else "" for by in peers.values()]
        return [job, milliseconds(seconds), milliseconds(kernels.get(job)), rate, *beside]

    kind = " (a software driver, not a GPU)" if ours[0]["software"] else ""
    title = f"{ours[0]['adapter']}{kind}; large arrays have {ours[0]['len']:,} elements."
    if not all(row["has_ceiling"] for row in calls.values()):
        title += " Measuring the ceiling failed, so rates lack their share of it."
    heads = ["Job", "Call, ms", "Kernels, ms", "Rate of the call", *(f"{peer}, ms (times ours)" for peer in peers)]
    return f"{title}\n\n{markdown(heads, map(cells, filter(wanted, jobs_of(ours))))}"
