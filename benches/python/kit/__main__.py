"""Tests and times treefold on this machine's GPU. The folder that OUT names gets the logs, figures and tunings."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from table import comparison, is_headline, parse_rows

from .benchmarks import HEADLINE_FAMILIES, Benchmarks, run_other_families
from .driver import find_gpu
from .rasters import raster_table, run_rasters
from .runner import Runner
from .suite import run_fault_tests, run_tests

PYTHON = Path(__file__).resolve().parent.parent
FILES = ("summary.md", "table.md", "log.txt", "treefold.jsonl", "rasters.jsonl", "peers.jsonl")
MAX_SUMMARY = 7_900
MAX_PROBLEM = 360


def run_selftest(runner: Runner) -> None:
    outcome = runner.ours("treefold", "selftest", "--device", "gpu", "--format", "json")
    if runner.check("the self-test", outcome):
        runner.notes.append(f"The self-test passed, with the digest {json.loads(outcome.stdout)['digest']}.")


def run_tuner(runner: Runner) -> None:
    # It stores nothing if it is stopped, and its last candidates start just within the budget.
    outcome = runner.ours(
        "treefold", "tune", "--budget", f"{max(1, min(60, runner.left() / 2)):.0f}", "--format", "json"
    )
    if runner.check("the tuner", outcome):
        report = json.loads(outcome.stdout)
        shutil.copy(report["path"], runner.out)
        timed = [row for row in report["results"] if row["built_in_ms"] and row["best_ms"]]
        gains = ", ".join(f"{row['kernel']} {row['built_in_ms'] / row['best_ms']:.2f}" for row in timed)
        runner.notes.append(f"Tuned, in times as fast: {gains}. See {Path(report['path']).name}.")


def run_peer(runner: Runner, peer: str) -> None:
    if not runner.kept("treefold.jsonl"):
        return
    outcome = runner.run([sys.executable, str(PYTHON / "time_peer.py"), peer, str(runner.out / "treefold.jsonl")], {})
    rows = parse_rows(outcome.stdout)
    runner.keep("peers.jsonl", rows)
    if runner.check(f"{peer}, after {len(rows)} jobs", outcome) and not rows:
        runner.notes.append(" ".join(outcome.stderr.split())[-200:] or f"{peer} has none of these jobs.")


def write_report(runner: Runner) -> str:
    ours, theirs = runner.kept("treefold.jsonl"), runner.kept("peers.jsonl")
    (runner.out / "table.md").write_text(comparison(ours, theirs), encoding="utf-8")
    parts = [
        f"# treefold's GPU kit, after {runner.now():.0f} s. Problems: {len(runner.problems) or 'none'}\n",
        "".join(f"- {note}\n" for note in runner.notes),
        comparison(ours, theirs, is_headline),
        raster_table(runner.kept("rasters.jsonl")),
    ]
    summary = "\n".join(filter(None, parts)) + "\n"
    # The problems share the room that is left. The log has them whole.
    width = min(MAX_PROBLEM, (MAX_SUMMARY - len(summary)) // max(1, len(runner.problems)) - 1)
    summary += "".join(f"- PROBLEM: {problem}"[:width] + "\n" for problem in runner.problems)
    summary = summary[:MAX_SUMMARY]
    (runner.out / "summary.md").write_text(summary, encoding="utf-8")
    return summary


def parts_of(args: argparse.Namespace) -> list[tuple[str, int, Callable[[Runner], None]]]:
    """Each part with the second of 480 by which it ends. What one leaves goes to the next."""
    first = Benchmarks(args.families or list(HEADLINE_FAMILIES), args.size)
    driver = ("the driver", 30, find_gpu)
    peers = [
        ("PyTorch", 410, lambda runner: run_peer(runner, "PyTorch")),
        ("CuPy", 455, lambda runner: run_peer(runner, "CuPy")),
    ]
    if args.families:
        return [driver, ("the benchmarks", 365, first.finish), *peers]
    return [
        driver,
        ("the headline benchmarks", 125, first.run),
        ("the self-test", 150, run_selftest),
        ("the rasters", 185, run_rasters),
        ("the tests", 270, run_tests),
        ("the fault tests", 305, run_fault_tests),
        # They matter more than the next two parts, and may take their time.
        ("the late headline benchmarks", 370, first.finish),
        ("the other benchmarks", 335, lambda runner: run_other_families(runner, args.size)),
        # After our figures, which are those of the built-in tunings.
        ("the tuner", 370, run_tuner),
        *peers,
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-kit/run", description=__doc__)
    parser.add_argument("--minutes", type=float, default=8, help="the time for the whole run (8)")
    parser.add_argument("--size", type=int, metavar="LOG2", help="of the large arrays (28 on a hardware GPU)")
    parser.add_argument("families", nargs="*", help="run only these benchmarks, and their peers")
    args = parser.parse_args()
    out = Path(os.environ.get("OUT") or "gpu-kit-out").resolve()
    out.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        (out / name).unlink(missing_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as work:
        runner = Runner(PYTHON.parent, out, Path(work))
        runner.notes.append(f"Commit {(PYTHON.parent / 'commit').read_text().strip()}, on {os.cpu_count()} processors.")
        runner.environment = {"TREEFOLD_TEST_AS_SHIPPED": "1", "TREEFOLD_TUNINGS": f"{work}/tunings"}
        for name, end, part in parts_of(args):
            print(f"[{runner.now():3.0f} s] {name}", flush=True)
            runner.deadline = end * args.minutes / 8
            try:
                part(runner)
            except KeyboardInterrupt:
                runner.problems.append(f"The run was stopped during {name}.")
                break
            except Exception as error:
                runner.log(traceback.format_exc())
                runner.problems.append(f"{name}: {error!r}")
            write_report(runner)
    runner.log("\n== Problems\n" + "".join(f"{problem}\n" for problem in runner.problems))
    print("\n" + write_report(runner), end="")
    return int(bool(runner.problems))


sys.exit(main())
