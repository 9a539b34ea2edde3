"""Processes under a clock. Whatever one of them does, its output is kept and the next can start."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from table import Row, parse_rows

# Of each stream of each process, so that the log stays small enough to bring home.
MAX_LOGGED = 100_000


@dataclass
class Outcome:
    status: int | None
    """None if time ran out."""
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0.0
    """From the start of the process to its end."""

    def problem(self) -> str:
        """Why it is not a success, in one line; empty if it is."""
        if self.status is None:
            return "out of time"
        if self.status == 0:
            return ""
        ending = f"killed by signal {-self.status}" if self.status < 0 else f"exit status {self.status}"
        return f"{ending}: {' '.join(self.stderr.split())[-240:]}"


class Runner:
    def __init__(self, programs: Path, out: Path, work: Path) -> None:
        self.programs, self.out, self.work = programs, out, work
        self.start = time.monotonic()
        self.deadline = 0.0
        """Of the present part, in seconds from the start."""
        self.environment: dict[str, str] = {}
        """What our own programs get beyond the machine's environment."""
        self.problems: list[str] = []
        self.notes: list[str] = []

    def now(self) -> float:
        return time.monotonic() - self.start

    def left(self) -> float:
        return self.deadline - self.now()

    def ours(self, program: str, *arguments: str, limit: float | None = None) -> Outcome:
        return self.run([str(self.programs / program), *arguments], self.environment, limit)

    def run(self, command: Sequence[str], environment: Mapping[str, str], limit: float | None = None) -> Outcome:
        """Runs a command until the part's deadline, or for `limit` seconds if that is sooner."""
        seconds = self.left() if limit is None else min(limit, self.left())
        if seconds <= 0:
            return Outcome(None)
        self.log(f"\n== [{self.now():.0f} s] {' '.join(command)[:300]}\n")
        # Files, since a process that hangs in a driver cannot be killed, and would hold a pipe open.
        with tempfile.TemporaryFile(dir=self.work) as stdout, tempfile.TemporaryFile(dir=self.work) as stderr:
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                env={**os.environ, **environment},
                cwd=self.work,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            # `wait` with a timeout polls, and so notices the end up to 50 ms late.
            ends: list[tuple[int, float]] = []
            waiter = threading.Thread(target=lambda: ends.append((process.wait(), time.perf_counter())), daemon=True)
            try:
                waiter.start()
                waiter.join(seconds)
                status, end = ends[0] if ends else (None, time.perf_counter())
            finally:
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait(1)
                stdout.seek(0)
                stderr.seek(0)
                printed = [stream.read().decode(errors="replace") for stream in (stdout, stderr)]
                self.log("".join(text[-MAX_LOGGED:] for text in printed))
        outcome = Outcome(status, printed[0], printed[1], end - start)
        self.log(f"== [{self.now():.0f} s] {outcome.problem().partition(':')[0] or 'done'}\n")
        return outcome

    def check(self, name: str, outcome: Outcome) -> bool:
        """Whether it succeeded. If not, the summary will say why."""
        if outcome.problem():
            self.problems.append(f"{name}: {outcome.problem()}")
        return not outcome.problem()

    def log(self, text: str) -> None:
        self._append("log.txt", text)

    def keep(self, file: str, rows: list[Row]) -> None:
        self._append(file, "".join(json.dumps(row) + "\n" for row in rows))

    def kept(self, file: str) -> list[Row]:
        path = self.out / file
        return parse_rows(path.read_text()) if path.exists() else []

    def _append(self, file: str, text: str) -> None:
        with (self.out / file).open("a", encoding="utf-8") as stream:
            stream.write(text)
