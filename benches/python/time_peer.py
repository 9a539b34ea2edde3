"""Times one peer on the jobs in a file of treefold's rows, headline jobs first, and prints a JSON row for each."""

import argparse
import json
import sys
import time
from pathlib import Path

from peers import PEERS, Job, Peer
from table import is_headline, jobs_of, parse_rows

MIN_RUNS = 5
MIN_SECONDS = 0.1
# A job this slow gets one warm run.
MAX_SECONDS = 1.0


def best_time(job: Job, peer: Peer) -> float:
    """The seconds of the fastest of several warm runs."""
    call = job(peer)
    call()
    times: list[float] = []
    while sum(times) < (MAX_SECONDS if len(times) < MIN_RUNS else MIN_SECONDS):
        peer.synchronize()
        start = time.perf_counter()
        call()
        peer.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("rows", type=Path, help="what `kernels --json` printed")
    args = parser.parse_args()
    ours = parse_rows(args.rows.read_text())
    if not ours:
        print(f"{args.rows} has no rows", file=sys.stderr)
        return 1
    try:
        peer = PEERS[args.peer]()
        peer.synchronize()
    # Without its driver or its libraries, each raises errors of its own.
    except Exception as error:
        print(f"{args.peer} is left out: {error!r}", file=sys.stderr)
        return 0
    # They need NumPy, which comes with any peer.
    from jobs import all_jobs

    jobs, status = all_jobs(ours[0]["len"]), 0
    for name in sorted((job for job in jobs_of(ours) if job in jobs), key=is_headline, reverse=True):
        try:
            print(json.dumps({"job": name, "peer": peer.label, "seconds": best_time(jobs[name], peer)}), flush=True)
        except NotImplementedError:
            pass
        except Exception as error:
            print(f"{name} failed: {error!r}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
