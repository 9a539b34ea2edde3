import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(code):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, cwd=ROOT, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", ["README.md", "python/README.md", "docs/python.md"])
def test_the_manuals_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    assert run("\n".join(examples))


INTERRUPT = """
import os, signal, threading, numpy as np, treefold
signal.signal(signal.SIGINT, signal.default_int_handler)
ctx = treefold.Context("cpu", threads=1)
def interrupt(delay):
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


@pytest.mark.parametrize(
    "call", ["x.sum()", "x.T.sum(0)", "x.stats(1)", "x.std(1, exact=True)", "x[:4096] @ x[:4096].T"]
)
def test_other_threads_run_during_work_and_ctrl_c_ends_it(call):
    # The call would take hours. It ends only if the timer's thread gets the GIL and the signal is noticed, and the
    # context's only thread is free for the next call only if the work has ended too.
    code = f"""
x = ctx.array([1.0], "f4").broadcast_to(2**16, 2**26)
interrupt(0.3)
try:
    {call}
except KeyboardInterrupt:
    print("interrupted", ctx.full(2**22, 1).sum())
"""
    assert run(INTERRUPT + code) == "interrupted 4194304.0\n"


def test_an_interrupted_write_is_never_seen_half_done():
    code = """
x, column, row = ctx.zeros((2000, 2000)), ctx.full((2000, 1), 1), ctx.full(2000, 1)
term = column * row
for _ in range(4):
    term = np.sin(term)
interrupt(0.02)
try:
    while True:
        x += term
except KeyboardInterrupt:
    low, high = x.min_max()
    print(low == high)
"""
    assert run(INTERRUPT + code) == "True\n"


def test_a_forked_process_works_or_raises():
    code = """
import os, numpy, treefold
ones = numpy.ones(1 << 20, "f4")
x = treefold.Context("gpu").array(ones)
x.sum(), treefold.stats(ones)
if os.fork() == 0:
    for call in (x.sum, lambda: treefold.Context("gpu")):
        try:
            call()
        except RuntimeError as error:
            print("forked" in str(error))
    del x, call
    print(treefold.stats(ones).count, flush=True)
    os._exit(0)
os.wait()
print(x.sum())
"""
    assert run(code).split() == ["True", "True", "1048576", "1048576.0"]
