"""Runs treefold's benchmarks, times the same jobs in other libraries, and prints one table.

The GPU is compared with PyTorch and CuPy, and the CPU with NumPy and SciPy.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from table import comparison, parse_rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the `kernels` benchmark")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("families", nargs="*")
    args = parser.parse_intermixed_args()
    statuses = []

    def output_of(*command: str | Path) -> str:
        process = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        statuses.append(process.returncode)
        return process.stdout

    ours, theirs = output_of(args.binary, "--json", "--device", args.device, *args.families), ""
    if not parse_rows(ours):
        return 1
    if args.device == "gpu":
        ours += output_of(args.binary, "--json", "--timestamps", *args.families)
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.jsonl")
        rows.write_text(ours)
        for peer in ("PyTorch", "CuPy") if args.device == "gpu" else ("NumPy",):
            theirs += output_of(sys.executable, Path(__file__).with_name("time_peer.py"), peer, rows)
    print(comparison(parse_rows(ours), parse_rows(theirs)), end="")
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
