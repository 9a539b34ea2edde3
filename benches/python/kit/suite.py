"""The integration tests, on shaders without the checks that release builds leave out."""

import re

from .runner import Runner

# They read files of the checkout, and run no kernel on the GPU.
NEED_THE_CHECKOUT = ("layers::", "formats::")
# They lose devices and exhaust memory on purpose.
FAULTS = "faults::"


def listed(runner: Runner) -> list[str]:
    outcome = runner.ours("suite", "--list")
    runner.check("listing the tests", outcome)
    names = re.findall(r"^(\S+): test$", outcome.stdout, re.MULTILINE)
    return [name for name in names if not name.startswith(NEED_THE_CHECKOUT)]


def verdicts_in(output: str) -> dict[str, str]:
    return dict(re.findall(r"^test (\S+) .*\.\.\. (ok|FAILED|ignored)", output, re.MULTILINE))


def run_apart(runner: Runner, names: list[str]) -> dict[str, str]:
    """Each in a process of its own, on one thread."""
    verdicts = {}
    for name in names:
        outcome = runner.ours("suite", "--exact", "--test-threads=1", name, limit=max(10, runner.left() / 2))
        if outcome.status is not None:
            verdicts[name] = verdicts_in(outcome.stdout).get(name, "FAILED") if outcome.status == 0 else "FAILED"
    return verdicts


def report(runner: Runner, title: str, names: list[str], verdicts: dict[str, str]) -> None:
    # Those of the public corpus are ignored, since the kit does not carry it.
    names = [name for name in names if verdicts.get(name) != "ignored"]
    failed = [name for name in names if verdicts.get(name) == "FAILED"]
    unfinished = [name for name in names if name not in verdicts]
    passed = sum(verdicts.get(name) == "ok" for name in names)
    runner.notes.append(f"{title}: {passed} of {len(names)} passed, {len(failed)} failed.")
    for what, some in (("failed", failed), ("did not finish in time", unfinished)):
        if some:
            runner.log(f"\n{title} that {what}: {' '.join(some)}\n")
            runner.problems.append(f"{title}: {len(some)} {what}: {', '.join(some)}")


def run_tests(runner: Runner) -> None:
    names = [name for name in listed(runner) if not name.startswith(FAULTS)]
    if not names:
        return
    # Uncaptured, a failure's message is in the log even if the process never ends.
    outcome = runner.ours("suite", "--nocapture", "--exact", *names)
    verdicts = verdicts_in(outcome.stdout)
    if outcome.status is not None and outcome.status < 0:
        runner.check("the tests' process", outcome)
    verdicts |= run_apart(runner, [name for name in names if name not in verdicts])
    report(runner, "Tests", names, verdicts)


def run_fault_tests(runner: Runner) -> None:
    names = [name for name in listed(runner) if name.startswith(FAULTS)]
    report(runner, "Fault tests", names, run_apart(runner, names))
