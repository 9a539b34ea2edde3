"""The array libraries that treefold is timed beside."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt


@dataclass(frozen=True)
class Peer:
    """An array library on its device."""

    name: str
    """`NumPy`, `PyTorch` or `CuPy`."""
    xp: Any
    """Its top-level module."""
    array: Callable[[npt.NDArray[Any]], Any]
    """Puts a NumPy array on its device."""
    synchronize: Callable[[], None]


Job = Callable[[Peer], Callable[[], object]]
"""Prepares the inputs for a peer and returns the call to time. It raises NotImplementedError if the peer has none."""


def uniform(length: int, seed: int) -> npt.NDArray[np.float32]:
    """Seeded values, uniform in [-1, 1)."""
    values = np.random.default_rng(seed).random(length, dtype=np.float32)
    values *= 2
    values -= 1
    return values


def numpy_peer() -> Peer:
    return Peer("NumPy", np, lambda values: values, lambda: None)


def _torch() -> Peer:
    torch = importlib.import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.cuda.synchronize()
    return Peer("PyTorch", torch, lambda values: torch.from_numpy(values).cuda(), torch.cuda.synchronize)


def _cupy() -> Peer:
    cupy = importlib.import_module("cupy")
    cupy.cuda.runtime.deviceSynchronize()
    return Peer("CuPy", cupy, cupy.asarray, cupy.cuda.runtime.deviceSynchronize)


def cuda_peers() -> list[Peer]:
    """Those of PyTorch and CuPy that are installed and find a GPU."""
    peers = []
    for name, load in (("PyTorch", _torch), ("CuPy", _cupy)):
        try:
            peers.append(load())
        except (ImportError, RuntimeError, AssertionError) as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
    return peers
