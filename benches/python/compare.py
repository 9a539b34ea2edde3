"""Runs treefold's benchmarks, times the same jobs in other libraries, and prints one table.

The GPU is compared with PyTorch and CuPy, and the CPU with NumPy and SciPy. Each other module of this folder gives
`jobs(length)` for the benchmark family of its name, keyed by the names of that family's rows.
"""

import argparse
import importlib
import json
import subprocess
import time
from pathlib import Path

from peers import Job, Peer, cuda_peers, numpy_peer

MIN_RUNS = 5
MIN_SECONDS = 0.25


def best_time(job: Job, peer: Peer) -> float | None:
    """The seconds of the fastest of several warm runs, or None if the peer cannot do the job."""
    try:
        call = job(peer)
    except NotImplementedError:
        return None
    times: list[float] = []
    while len(times) <= MIN_RUNS or sum(times[1:]) < MIN_SECONDS:
        start = time.perf_counter()
        call()
        peer.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def all_jobs(length: int) -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    for path in sorted(Path(__file__).parent.glob("*.py")):
        if path.stem not in ("compare", "peers"):
            jobs |= importlib.import_module(path.stem).jobs(length)
    return jobs


def output_of(command: list[str], budget: float | None) -> bytes:
    try:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=budget).stdout
    except subprocess.TimeoutExpired as expiry:
        print(f"The benchmarks were stopped after {budget} s; name the families that are missing to run them.\n")
        return expiry.stdout or b""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the `kernels` benchmark")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--budget", type=float, help="the seconds after which the jobs still to come are left out")
    parser.add_argument("families", nargs="*")
    args = parser.parse_intermixed_args()
    command = [args.binary, "--json", "--device", args.device, *args.families]
    rows = [json.loads(line) for line in output_of(command, args.budget).splitlines() if line.startswith(b"{")]
    peers = cuda_peers() if args.device == "gpu" else [numpy_peer()]
    jobs = all_jobs(rows[0]["len"])

    kind = " (a software driver, not a GPU)" if rows[0]["software"] else ""
    print(f"{rows[0]['adapter']}{kind}; large arrays have {rows[0]['len']:,} elements\n")
    print("| Job | treefold | Rate |" + "".join(f" {peer.name} (times ours) |" for peer in peers))
    print("| --- | ---: | --- |" + " ---: |" * len(peers))
    for row in rows:
        cells = [row["job"], f"{row['seconds'] * 1e3:.3f} ms", " ".join(row["rate"].split())]
        for peer in peers:
            seconds = best_time(jobs[row["job"]], peer) if row["job"] in jobs else None
            cells.append("" if seconds is None else f"{seconds * 1e3:.3f} ms ({seconds / row['seconds']:.2f})")
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
