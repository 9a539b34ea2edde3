"""The array libraries that treefold is timed beside. Each makes its data on its own device."""

import importlib
from collections.abc import Callable
from typing import Any


class Peer:
    """An array library on its device. This is NumPy, and the others say where they differ."""

    name = "NumPy"
    module = "numpy"
    device = "cpu"

    def __init__(self) -> None:
        self.xp: Any = importlib.import_module(self.module)
        self.label = self.name

    def uniform(self, length: int, seed: int) -> Any:
        """Seeded float32, uniform in [-1, 1)."""
        values = self._random(length, seed)
        values *= 2
        values -= 1
        return values

    def _random(self, length: int, seed: int) -> Any:
        return self.xp.random.default_rng(seed).random(length, dtype=self.xp.float32)

    def array(self, values: Any) -> Any:
        """Puts a small NumPy array on the device."""
        return self.xp.asarray(values)

    def arange(self, length: int) -> Any:
        return self.xp.arange(length)

    def cast(self, values: Any, dtype: str) -> Any:
        return values.astype(dtype, copy=False)

    def synchronize(self) -> None:
        pass


class CuPy(Peer):
    name = "CuPy"
    module = "cupy"
    device = "cuda"

    def fused(self, inputs: str, expression: str) -> Any:
        """One kernel for an expression in C. It writes float32, to a last argument if there is one more."""
        return self.xp.ElementwiseKernel(inputs, "float32 result", f"result = {expression}", "fused")

    def synchronize(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()


class PyTorch(Peer):
    name = "PyTorch"
    module = "torch"

    def __init__(self) -> None:
        super().__init__()
        # Products of float32 stay float32, as ours do.
        self.xp.set_float32_matmul_precision("highest")
        self.device = "cuda" if self.xp.cuda.is_available() else "cpu"
        if self.device == "cpu":
            self.label = "PyTorch on the CPU"

    def _random(self, length: int, seed: int) -> Any:
        self.xp.manual_seed(seed)
        return self.xp.rand(length, device=self.device)

    def array(self, values: Any) -> Any:
        return self.xp.as_tensor(values, device=self.device)

    def arange(self, length: int) -> Any:
        return self.xp.arange(length, device=self.device)

    def cast(self, values: Any, dtype: str) -> Any:
        return values.to(getattr(self.xp, dtype))

    def synchronize(self) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()


PEERS: dict[str, type[Peer]] = {peer.name: peer for peer in (Peer, PyTorch, CuPy)}

Job = Callable[[Peer], Callable[[], object]]
"""Prepares the inputs for a peer and returns the call to time. It raises NotImplementedError if the peer has none."""
