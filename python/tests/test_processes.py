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


def test_other_threads_run_during_work_and_ctrl_c_ends_it():
    # The sum would take hours, so it ends only if the timer's thread gets the GIL and the signal is noticed.
    code = """
import os, signal, threading, treefold
signal.signal(signal.SIGINT, signal.default_int_handler)
ctx = treefold.Context("cpu")
endless = ctx.array([1.0], "f4").broadcast_to(2**46)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    endless.sum()
except KeyboardInterrupt:
    print("interrupted", ctx.array([1, 2]).sum())
"""
    assert run(code) == "interrupted 3\n"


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
