"""Our own benchmarks: of each family the calls and then the kernels, each in a process of its own."""

from table import parse_rows

from .runner import Runner

HEADLINE_FAMILIES = (
    *("reduce", "gemm", "map", "sparse", "axes", "vectors"),
    *("scan", "sort", "filter", "histogram", "quantile", "gemv", "stream"),
)
TIMED = {"calls": ["--device", "gpu"], "kernels": ["--timestamps"]}


class Benchmarks:
    def __init__(self, families: list[str], size: int | None) -> None:
        self.size = size
        self.missing = {family: list(TIMED) for family in families}
        """What is still to be timed, in the order in which it will run."""

    def run(self, runner: Runner) -> None:
        """Runs what is missing. A process may take half of the time that is left, in case it hangs."""
        size = ["--size", str(self.size)] if self.size else []
        for family in list(self.missing):
            if runner.left() <= 0:
                return
            steps = self.missing.pop(family)
            for done, timed in enumerate(steps):
                outcome = runner.ours(
                    "kernels", "--json", *TIMED[timed], *size, family, limit=max(15, runner.left() / 2)
                )
                runner.keep("treefold.jsonl", parse_rows(outcome.stdout))
                if outcome.status is None:
                    # Next time it comes after those that had no turn.
                    self.missing[family] = steps[done:]
                    break
                runner.check(f"{family}, {timed}", outcome)

    def finish(self, runner: Runner) -> None:
        """The last run, after which what is missing is a problem."""
        self.run(runner)
        late = [name if "calls" in steps else f"the kernels of {name}" for name, steps in self.missing.items()]
        if late:
            runner.problems.append(f"Benchmarks: out of time for {', '.join(late)}")


def run_other_families(runner: Runner, size: int | None) -> None:
    listing = runner.ours("kernels", "--list")
    runner.check("the other benchmarks", listing)
    Benchmarks([name for name in listing.stdout.split() if name not in HEADLINE_FAMILIES], size).finish(runner)
