#!/usr/bin/env python3
"""Breaks the shaders on purpose, one fault at a time, and checks that the tests notice each.

The faults are in tests/mutants.txt. Each is patched into copies of the built test binaries, so nothing is rebuilt.
Cooperative matrices need a driver that has them: run it under `on_current_mesa` of scripts/lib.sh.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECONDS_FOR_ONE = 600
# A fault that a compiler refuses says nothing about the tests.
REFUSED = re.compile(r"Shader.* (parsing|validation) error")


@dataclass
class Mutant:
    shader: str
    tests: list[str]
    old: str
    new: str

    def patch(self, binaries: list[bytes]) -> list[bytes]:
        """Those of the binaries that have the shader, with the fault."""
        text = (ROOT / "shaders" / self.shader).read_text()
        if text.count(self.old) != 1:
            sys.exit(f"{self.shader} has `{self.old}` {text.count(self.old)} times, not once")
        # Dropping comments and indentation makes room, since the text must keep its length.
        broken = re.sub(r"//.*|^ +", "", text.replace(self.old, self.new), flags=re.MULTILINE).encode()
        original = text.encode()
        users = [binary for binary in binaries if original in binary]
        if not users or len(broken) > len(original):
            sys.exit(f"no test binary has {self.shader}, or the fault is too long for it")
        return [binary.replace(original, broken.ljust(len(original))) for binary in users]


def read_mutants() -> Iterator[Mutant]:
    shader, tests, old = "", [""], ""
    for line in (ROOT / "tests/mutants.txt").read_text().splitlines():
        text = line[2:].replace("\\n", "\n")
        if line.startswith("@"):
            shader, *tests = text.split()
        elif line.startswith("-"):
            old = text
        elif line.startswith("+"):
            yield Mutant(shader, tests, old, text)


def test_binaries() -> list[bytes]:
    """The crate's unit tests and its suite."""
    build = "cargo test --workspace --all-features --lib --test suite --no-run --message-format json-render-diagnostics"
    output = subprocess.run(build.split(), cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = [message for message in map(json.loads, output.splitlines()) if message.get("executable")]
    ours = [message for message in built if message["manifest_path"] == str(ROOT / "Cargo.toml")]
    return [Path(message["executable"]).read_bytes() for message in ours]


def first_failure(contents: bytes, tests: list[str]) -> str | None:
    """The name of the first test of a binary that fails."""
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "tests")
        binary.write_bytes(contents)
        binary.chmod(0o755)
        return run_until_failure(binary, tests)


def run_until_failure(binary: Path, tests: list[str]) -> str | None:
    command = [str(binary), "--nocapture", *tests]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        timer = threading.Timer(SECONDS_FOR_ONE, run.kill)
        timer.start()
        try:
            for line in run.stdout or []:
                if REFUSED.search(line):
                    sys.exit(f"the fault does not compile: {line}")
                if failed := re.search(r"test (\S+) \.\.\. FAILED", line):
                    return failed[1]
            return f"exit status {run.returncode}" if run.wait() else None
        finally:
            timer.cancel()
            run.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shaders", nargs="*", help="only the shaders whose paths contain one of these")
    parser.add_argument("--check", action="store_true", help="only check that each shader has faults that still apply")
    args = parser.parse_args()
    binaries, mutants = test_binaries(), list(read_mutants())
    shaders = {path.relative_to(ROOT / "shaders").as_posix() for path in (ROOT / "shaders").rglob("*.wgsl")}
    if untried := shaders - {mutant.shader for mutant in mutants}:
        sys.exit(f"tests/mutants.txt has no fault for {', '.join(sorted(untried))}")
    mutants = [mutant for mutant in mutants if any(part in mutant.shader for part in args.shaders or [""])]
    survivors = 0
    for mutant in mutants:
        patched = mutant.patch(binaries)
        if args.check:
            continue
        failure = next(filter(None, (first_failure(binary, mutant.tests) for binary in patched)), None)
        survivors += failure is None
        print(f"{mutant.shader}: {failure or 'SURVIVED ' + repr(mutant.old)}", flush=True)
    print(f"{len(mutants) - survivors} of {len(mutants)} faults {'apply' if args.check else 'were caught'}")
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
