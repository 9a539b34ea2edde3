"""The context of a process."""

from __future__ import annotations

import os
import sys
import threading

from . import _native
from ._context import Context


class _Default:
    lock = threading.Lock()
    context: Context | None = None
    worker: _native.WorkerNumber | None = None

    @classmethod
    def forget(cls) -> None:
        cls.lock, cls.context, cls.worker = threading.Lock(), None, None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Default.forget)


def _is_worker() -> bool:
    """Dask starts its processes through `multiprocessing`, but for a worker without a nanny."""
    if "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process() is not None:
        return True
    try:
        return "distributed" in sys.modules and sys.modules["distributed"].get_worker() is not None
    except ValueError:
        return False


def default_context() -> Context:
    """This process's context for the one-line forms, rasters and Dask. It is opened, as "auto", at the first use.

    The workers of Dask and of `multiprocessing` on one machine take its GPUs in turn.
    """
    with _Default.lock:
        if _Default.context is None:
            if _Default.worker is None and _is_worker():
                _Default.worker = _native.WorkerNumber()
            _Default.context = Context(worker=None if _Default.worker is None else _Default.worker.value)
        return _Default.context


def set_default_context(context: Context | None) -> None:
    """Replaces the default context. After None, the next use opens a new one."""
    _Default.context = context
